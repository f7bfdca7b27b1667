import { aDuration, checkOptions } from "@dogged/internal";

export interface RetryBudgetOptions {
  /** Retries allowed for each call. @default 0.2 */
  ratio?: number | undefined;
  /** Retries allowed on top of that, so that light traffic can retry at all. @default 10 */
  reserve?: number | undefined;
}

export interface RetryBudget {
  /** Counts a new call, which earns a share of a retry. */
  recordCall(): void;
  /** Spends one retry. Returns false, and spends nothing, if there is none to spare. */
  tryRetry(): boolean;
}

/** One retry, less a margin for rounding, so that ten calls at a ratio of 0.1 do earn one. */
const ONE_RETRY = 0.999;

/** Calls and retries fade from the count over about this long. */
const FADE_MS = 10_000;

/** Caps the retries of all the calls that share it at a share of their traffic, so an outage is not multiplied. */
export function retryBudget(options: RetryBudgetOptions = {}): RetryBudget {
  checkOptions(options, { ratio: aDuration, reserve: aDuration });
  const { ratio = 0.2, reserve = 10 } = options;
  // A balance that fades, not a capped bucket: a burst of calls must earn all its retries before any fails.
  let balance = 0;
  let updatedAt = performance.now();
  const fade = (): void => {
    const now = performance.now();
    balance *= Math.exp((updatedAt - now) / FADE_MS);
    updatedAt = now;
  };
  return {
    recordCall() {
      fade();
      balance += ratio;
    },
    tryRetry() {
      fade();
      if (balance + reserve < ONE_RETRY) return false;
      balance -= 1;
      return true;
    },
  };
}
