import { aDuration, check, checkOptions } from "@dogged/internal";
import { aWait, type Backoff, bounded } from "./backoff.js";

export interface LinearOptions {
  /** Added once to every wait. @default 0 */
  baseMs?: number | undefined;
  /** Added for each failure. */
  stepMs: number;
  /** The longest wait. @default Infinity */
  maxMs?: number | undefined;
}

export interface ExponentialOptions {
  /** The first wait. */
  baseMs: number;
  /** How many times longer each wait is than the one before. @default 2 */
  factor?: number | undefined;
  /** The longest wait. @default Infinity */
  maxMs?: number | undefined;
}

/** The same wait every time. */
export function constant(ms: number): Backoff {
  check("ms", ms, aWait);
  return () => ms;
}

/** `baseMs + failures * stepMs`, up to `maxMs`. */
export function linear(options: LinearOptions): Backoff {
  checkOptions(options, { baseMs: aWait, stepMs: aWait, maxMs: aDuration });
  const { baseMs = 0, stepMs, maxMs } = options;
  check("stepMs", stepMs, aWait);
  // 0 * Infinity is NaN.
  return (failures) => bounded(baseMs + (stepMs === 0 ? 0 : failures * stepMs), maxMs);
}

/** `baseMs * factor ** (failures - 1)`, up to `maxMs`. */
export function exponential(options: ExponentialOptions): Backoff {
  checkOptions(options, {
    baseMs: aWait,
    factor: ["a finite number from 1 up", (factor) => Number.isFinite(factor) && (factor as number) >= 1],
    maxMs: aDuration,
  });
  const { baseMs, factor = 2, maxMs } = options;
  check("baseMs", baseMs, aWait);
  // 1 ** Infinity is NaN.
  return (failures) => bounded(factor === 1 ? baseMs : baseMs * factor ** (failures - 1), maxMs);
}
