import type { Answer, Question } from "@dogged/answers";
import type { Payload } from "../request/body.js";
import type { HeaderMap } from "../request/header-map.js";

/** One request on the wire. An attempt has several when it is redirected. */
export interface Hop {
  readonly url: string;
  readonly method: string;
  readonly headers: HeaderMap;
  readonly payload: Payload | undefined;
  /** What the meaning of its answer depends on. */
  readonly question: Question;
}

/** When an attempt runs out of time, on the clock of `performance.now()`. */
export interface Limits {
  readonly startedAt: number;
  /** From `timeoutMs`. */
  readonly headersDueAt: number;
  /** From `totalTimeoutMs`. */
  readonly deadline: number;
}

export interface Failure {
  readonly error: unknown;
  /**
   * - `transient`: another attempt may go better.
   * - `final`: it would not.
   * - `invalid`: the request could not be made.
   * - `local`: this process had no connection fit to use, which says nothing about the server.
   */
  readonly kind: "transient" | "final" | "invalid" | "local";
  /** The error proves that no byte of the request was sent. */
  readonly unsent?: boolean | undefined;
}

/** What came of one hop: an answer, a failure, or an answer whose body then failed. */
export interface Reply<Response> {
  /** Some of the request may have reached a server. */
  readonly maybeSent: boolean;
  readonly answer?: Answer | undefined;
  /** The same answer, in the form that the caller gets. */
  readonly response?: Response | undefined;
  readonly failure?: Failure | undefined;
  /** The platform followed a redirect to this address by itself, so the answer is not the first. */
  readonly followedTo?: string | undefined;
  /** What the `read` option returned. */
  readonly value?: unknown;
  /** Takes in the rest of the body, if it was held back until the answer was judged. */
  readonly finish?: ((accepted: boolean) => Promise<Reply<Response>>) | undefined;
  /** Drops the rest of the body. */
  readonly discard?: (() => void) | undefined;
}
