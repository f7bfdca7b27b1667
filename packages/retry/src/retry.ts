import { aFunction, check, checkOptions, lendSignal } from "@dogged/internal";
import { runAttempts } from "./attempts.js";
import { type RetryOptions, rules } from "./options.js";

export interface AttemptContext {
  /** From 1. */
  readonly attempt: number;
  /** Fires on the caller's abort or on a timeout. A timeout is retried only if the attempt read this. */
  readonly signal: AbortSignal;
}

/** The context when nothing can abort. Its signal is made only on demand, since that costs more than the call. */
class IdleContext implements AttemptContext {
  #signal: AbortSignal | undefined;
  constructor(readonly attempt: number) {}
  get signal(): AbortSignal {
    this.#signal ??= new AbortController().signal;
    return this.#signal;
  }
}

/** Runs `work` until it succeeds. When attempts run out it returns the last result, or throws the last error. */
export function retry<T>(
  work: (context: AttemptContext) => T | PromiseLike<T>,
  options: RetryOptions<T> = {},
): Promise<T> {
  check("work", work, aFunction);
  checkOptions(options, rules);
  return runAttempts(
    (attempt, signal, onSignalRead) =>
      work(signal ? lendSignal({ attempt }, signal, onSignalRead) : new IdleContext(attempt)),
    options,
  );
}
