import { waitMs } from "@dogged/answers";
import { findingOf } from "../policy/explain.js";
import { stateFields } from "../policy/stated-error.js";
import type { State } from "../policy/types.js";
import { withoutQuery } from "../request/url.js";
import type { BufferedResponse } from "./buffered-response.js";

/** A response that is no success: its status is 400 or more, or a judge, a dialect or a redirect says so. */
export class HttpError<Result extends Response | BufferedResponse = Response | BufferedResponse> extends Error {
  override readonly name = "HttpError";
  readonly status: number;
  /** The wait that the server asked for, if any. */
  readonly retryAfterMs: number | undefined;
  /** For a write made by this package. */
  declare readonly state?: State;
  /** False when sending the request again could write twice. */
  declare readonly retryable?: false;
  /** With its body unread. */
  declare readonly response: Result;

  constructor(response: Result) {
    const { status, url } = response;
    const { state, addendum = "" } = findingOf(response) ?? {};
    super(`HTTP ${status}${url && ` from ${withoutQuery(url)}`}${addendum}`);
    this.status = status;
    this.retryAfterMs = waitMs(status, response.headers);
    Object.defineProperty(this, "response", { value: response });
    if (state) Object.assign(this, stateFields(state));
  }
}

/** Gives back a response that is a success, and throws an `HttpError` for any other. */
export async function ensureOk<Result extends Response | BufferedResponse>(
  response: Result | PromiseLike<Result>,
): Promise<Result> {
  const answer = await response;
  if (findingOf(answer)?.accepted ?? answer.status < 400) return answer;
  throw new HttpError(answer);
}
