import type { IncomingHttpHeaders } from "node:http";
import type { Listening } from "./listen.js";

/** A request, read whole. */
export interface Seen {
  method: string;
  /** With its query. */
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
  /** How many times this method, path and body have come, this one included. */
  visit: number;
}

export interface Reply {
  /** @default 200 */
  status?: number;
  headers?: Record<string, string>;
  /** Text and bytes are sent as they are, anything else as JSON. */
  body?: unknown;
}

/**
 * - A status or a reply: sent instead of handling the request.
 * - `reset`, `hang`: the connection is reset, or never answered, and the request is not handled.
 * - `apply-reset`, `apply-hang`, `apply-500`: the same or a 500, but after it was handled.
 * - `cut`, `stall`: it is handled, and the body ends early or stops halfway.
 */
export type Fault = number | Reply | "reset" | "hang" | "apply-reset" | "apply-hang" | "apply-500" | "cut" | "stall";

/** Chooses a request's fault, or none. */
export type Script = (request: Seen) => Fault | undefined;

export interface FlakyOptions {
  /** @default No faults */
  script?: Script | undefined;
  /** The service behind the faults. @default Echoes `{ method, path, body }` */
  handle?: ((request: Seen) => Reply | Promise<Reply>) | undefined;
  /** How long each request waits before it is handled. @default 0 */
  latencyMs?: number | ((request: Seen) => number) | undefined;
  /** @default A free port */
  port?: number | undefined;
}

export interface Flaky extends Listening {
  /** Every request, in order of arrival. */
  readonly received: Seen[];
  /** The writes that were handled with a status under 400. A repeated `Idempotency-Key` is not handled again. */
  readonly applied: Seen[];
  /** The most requests that were open at once. */
  readonly peak: number;
}
