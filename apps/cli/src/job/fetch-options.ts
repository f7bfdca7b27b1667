import type { FetchAllOptions } from "@dogged/fetch";
import { MAX_BODY_BYTES, MIB } from "../limits.js";
import type { Rate } from "../options.js";
import type { Job } from "./job.js";

/**
 * As curl does, `--rate 100/m` spreads its requests over the minute. The second ceiling is a small slice of the first,
 * with a little slack for late timers.
 */
function evenly(rate: Rate): Rate[] {
  const limit = Math.ceil((rate.limit * 200) / rate.perMs);
  return limit < rate.limit ? [rate, { limit, perMs: (0.95 * rate.perMs * limit) / rate.limit }] : [rate];
}

/** The options of `fetchAll` that every way of sending shares. */
export function fetchOptions<Input>({ options, plan, stopper, onProgress }: Job): FetchAllOptions<Input> {
  const { meanSize = 0 } = plan;
  return {
    // Checking even an empty set loads the whole of Node's own fetch.
    headers: Object.keys(plan.headers ?? {}).length > 0 ? plan.headers : undefined,
    concurrency: options.concurrency,
    maxAttempts: options.maxAttempts,
    timeoutMs: options.timeout,
    idleTimeoutMs: options.timeout,
    repeatable: options.repeatable,
    throttle: options.rate && { rate: evenly(options.rate) },
    maxBodyBytes: MAX_BODY_BYTES,
    // Thousands of rows are read ahead, which is too many of large ones.
    maxPending: meanSize > 32_768 ? Math.ceil((128 * MIB) / meanSize) : undefined,
    signal: stopper.aborted,
    onProgress,
  };
}
