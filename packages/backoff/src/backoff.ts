import type { Rule } from "@dogged/internal";

/**
 * Gives the milliseconds to wait after a failure. `failures` counts from 1. `previousMs` is the last wait, at first 0.
 */
export type Backoff = (failures: number, previousMs: number) => number;

/** A number from 0 up to, not including, 1. */
export type Random = () => number;

export const aWait: Rule = ["a finite number from 0 up", (ms) => Number.isFinite(ms) && (ms as number) >= 0];

/** Keeps a wait finite and within the cap. NaN, which is what 0 times an overflow gives, counts as 0. */
export const bounded = (ms: number, maxMs = Infinity): number =>
  ms > 0 ? Math.min(ms, maxMs, Number.MAX_SAFE_INTEGER) : 0;
