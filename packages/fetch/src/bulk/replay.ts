import type { Call } from "../policy/call.js";
import { attachFinding } from "../policy/explain.js";
import { Buffered, type LazyHeaders } from "../response/buffered-response.js";
import { HttpError } from "../response/ensure-ok.js";
import type { EarlierOutcome } from "./journal-types.js";
import type { FetchOutcome, ItemInfo } from "./types.js";

class StoredHeaders implements LazyHeaders {
  constructor(private readonly values: Record<string, string>) {}

  get(name: string): string | null {
    return Object.hasOwn(this.values, name) ? (this.values[name] as string) : null;
  }

  build(): Headers {
    return new Headers(this.values);
  }

  record(): Record<string, string> {
    return this.values;
  }
}

function responseOf({ status, url, headers, body }: NonNullable<EarlierOutcome["response"]>): Buffered {
  const response = new Buffered(status, url, new StoredHeaders(headers));
  response.fill([body], body.length);
  return response;
}

/** The outcome that a journal has kept. */
export function replayed<Input, Value>(
  { index, id, input }: ItemInfo<Input>,
  earlier: EarlierOutcome,
  { url, write }: Call,
): FetchOutcome<Input, Value> {
  const { state, attempts, value, verified } = earlier;
  const response = earlier.response && responseOf(earlier.response);
  if (response && (state !== "ok" || response.status >= 400)) {
    attachFinding(response, { accepted: state === "ok", state: write ? state : undefined, addendum: "" });
  }
  const error = state === "failed" && response && response.status >= 400 ? new HttpError(response) : earlier.error;
  const outcome = { index, id, input, attempts, durationMs: 0, state, response, value, error, replayed: true };
  return (verified ? { ...outcome, ...asVerified(url) } : outcome) as FetchOutcome<Input, Value>;
}

/** What a write's outcome becomes once it is found applied. Its own answer is lost, so a plain one stands in. */
export const asVerified = (url: string) =>
  ({
    state: "ok",
    verified: true,
    response: responseOf({ status: 200, url, headers: {}, body: new TextEncoder().encode("null") }),
    error: undefined,
  }) as const;
