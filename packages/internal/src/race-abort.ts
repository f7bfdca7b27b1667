import { onAbort } from "./on-abort.js";

/** Settles as `work` does, or rejects with the signal's reason as soon as it aborts, even if `work` ignores it. */
export function raceAbort<T>(work: T | PromiseLike<T>, signal: AbortSignal | null | undefined): T | Promise<T> {
  if (!signal) return work as T;
  return new Promise<T>((resolve, reject) => {
    const removeListener = onAbort(signal, reject);
    // Handled even if the signal has already fired, so that a later failure of `work` is no unhandled rejection.
    Promise.resolve(work).then(resolve, reject).then(removeListener);
    if (signal.aborted) reject(signal.reason);
  });
}

export const isThenable = <T>(value: T | PromiseLike<T>): value is PromiseLike<T> =>
  typeof (value as PromiseLike<T> | null | undefined)?.then === "function";
