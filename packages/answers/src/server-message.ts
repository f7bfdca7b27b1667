import { parseJson, textOf } from "./json.js";

const LONGEST_MESSAGE = 300;

/** The server's own words in an error's body, on one line: from the usual fields of JSON or XML, or a page's heading. */
export function serverMessage(body: string): string | undefined {
  const json = parseJson(body);
  const first = json?.errors?.[0] ?? json?.[0];
  const fields = [json?.error?.message, json?.message, json?.Message, json?.detail, first?.message, json?.error];
  const message = fields.map(textOf).find(Boolean) ?? /<(?:Message|h1)>([^<]+)/.exec(body)?.[1];
  return message
    ?.replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .slice(0, LONGEST_MESSAGE);
}
