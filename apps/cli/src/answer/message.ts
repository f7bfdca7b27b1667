import { serverMessage } from "@dogged/answers";
import type { StoredAnswer } from "./answer.js";

const LONGEST_EXCERPT = 200;

/** Messages come near the start of a body, and parsing all of a huge one would only cost time. */
const SEARCHED_CHARACTERS = 65_536;

/** The server's own words in an answer that was not ok: its message, or else the start of its body. */
export function wordsOf({ body = "", bodyType }: StoredAnswer): string | undefined {
  if (bodyType === "base64") return undefined;
  const start = body.slice(0, SEARCHED_CHARACTERS);
  const message = serverMessage(start);
  if (message || /^\s*(?:<|\{\s*\}|\[\s*\]|null$|$)/.test(start)) return message;
  const line = start.replace(/[\s\p{Cc}]+/gu, " ").trim();
  return line.length > LONGEST_EXCERPT ? `${line.slice(0, LONGEST_EXCERPT).toWellFormed()}…` : line;
}
