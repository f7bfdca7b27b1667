import type { Backoff } from "@dogged/backoff";
import { aFunction, aSignal, aTimeout, type Rule } from "@dogged/internal";
import type { PollSnapshot } from "./poller.js";

export interface PollOptions<Value> {
  /**
   * The wait after a success, or a function of its value.
   * @default 3000
   */
  intervalMs?: number | ((value: Value) => number) | undefined;
  /**
   * The wait after a failure.
   * @default none, then up to 1, 4, 16 and 30 s, with jitter
   */
  backoff?: Backoff | undefined;
  /** Ends polling at the first value that passes. That value is still delivered. */
  until?: ((value: Value) => boolean) | undefined;
  /**
   * A poll that takes longer is aborted, and counts as a failure.
   * @default 30000
   */
  timeoutMs?: number | undefined;
  /**
   * Ends polling with a `TimeoutError` this long after it first started.
   * @default Infinity
   */
  totalTimeoutMs?: number | undefined;
  /**
   * Whether to poll while the page is hidden.
   * @default "pause"
   */
  whenHidden?: "pause" | "continue" | undefined;
  /** Ends polling with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Called for each failed poll. If it throws, polling ends with that error. */
  onError?: ((error: unknown, snapshot: PollSnapshot<Value>) => unknown) | undefined;
}

export const rules: Record<keyof PollOptions<unknown>, Rule> = {
  intervalMs: [
    "a function or a number from 0 up",
    (value) => typeof value === "function" || (typeof value === "number" && value >= 0),
  ],
  backoff: aFunction,
  until: aFunction,
  timeoutMs: aTimeout,
  totalTimeoutMs: aTimeout,
  whenHidden: ['"pause" or "continue"', (value) => value === "pause" || value === "continue"],
  signal: aSignal,
  onError: aFunction,
};
