import type { BufferedResponse } from "@dogged/fetch";
import { isDeeperThan, type Json, parse } from "../json.js";
import { MAX_JSON_DEPTH } from "../limits.js";

/** What a path reads from: a server's answer, as it arrives or as the journal kept it. */
export interface Answer {
  status: number | undefined;
  /** Takes a name in lower case. */
  header(name: string): string | undefined;
  /** The body as JSON, with every number exact. A body that is not JSON is its text, and an empty one is missing. */
  body(): Json | undefined;
  /** The body is JSON that is nested too deep to read, so `body` gives its text. */
  isTooDeep?(): boolean;
  /** Under `--each`, the element that this output row stands for. */
  item?: Json;
}

interface ParsedBody {
  body: Json | undefined;
  isTooDeep?: boolean;
}

/**
 * Many servers label JSON as text or HTML, so the body itself decides. JSON that is nested too deep stays text, since
 * writing it out would overflow the stack and end the whole job.
 */
function parseBody(text: string | undefined): ParsedBody {
  if (!text) return { body: undefined };
  try {
    const body = parse(text);
    return isDeeperThan(MAX_JSON_DEPTH, body) ? { body: text, isTooDeep: true } : { body };
  } catch {
    return { body: text };
  }
}

/** The body is parsed once, and only if a path reads it. */
function createAnswer(status: Answer["status"], header: Answer["header"], text: () => string | undefined): Answer {
  let parsed: ParsedBody | undefined;
  const read = (): ParsedBody => (parsed ??= parseBody(text()));
  return { status, header, body: () => read().body, isTooDeep: () => !!read().isTooDeep };
}

export const answerOfResponse = (response: Pick<BufferedResponse, "status" | "header" | "text">): Answer =>
  createAnswer(
    response.status,
    (name) => response.header(name) ?? undefined,
    () => response.text(),
  );

/** The part of a row's result that the server sent. */
export interface StoredAnswer {
  status?: number;
  /** By lower-case name. */
  headers?: Record<string, string>;
  body?: string;
  bodyType?: "json" | "text" | "base64";
  /** Under `--each`, one element of the body, as JSON. */
  item?: string;
}

export function answerOfResult({ status, headers = {}, body, bodyType, item }: StoredAnswer): Answer {
  const answer = createAnswer(
    status,
    (name) => (Object.hasOwn(headers, name) ? headers[name] : undefined),
    () => (bodyType === "base64" ? `data:;base64,${body}` : body),
  );
  if (item !== undefined) answer.item = parse(item);
  return answer;
}
