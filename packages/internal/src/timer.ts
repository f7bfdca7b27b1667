/** The longest delay that `setTimeout` takes. With a longer one it fires at once. */
const LONGEST_MS = 2 ** 31 - 1;
/** Timers count whole milliseconds, so they can fire up to this much too soon. */
const ROUNDING_MS = 2;

/** Calls `callback` after at least `ms`, however large, and returns the cancel function. */
export function startTimer(ms: number, callback: () => void): () => void {
  const dueAt = performance.now() + ms;
  let timer: ReturnType<typeof setTimeout>;
  const arm = (left: number): void => {
    timer = setTimeout(
      () => {
        // A server counts even a slightly early request against its Retry-After.
        const early = dueAt - performance.now();
        if (left > LONGEST_MS) arm(left - LONGEST_MS);
        else if (early > 0 && early < ROUNDING_MS) timer = setTimeout(callback, ROUNDING_MS);
        else callback();
      },
      Math.min(Math.max(Math.ceil(left), 0), LONGEST_MS),
    );
  };
  arm(ms);
  return () => clearTimeout(timer);
}

/** The error for an option's limit. It has the name that `AbortSignal.timeout` gives its reason. */
export const timeoutError = (option: string, ms: number): Error =>
  Object.assign(new Error(`Timed out after ${ms} ms (${option})`), { name: "TimeoutError" });
