import { aDuration, aFunction, check, checkOptions } from "@dogged/internal";
import { aWait, type Backoff, bounded, type Random } from "./backoff.js";

export interface DecorrelatedOptions {
  /** The shortest wait. */
  baseMs: number;
  /** The longest wait. @default Infinity */
  maxMs?: number | undefined;
  /** @default Math.random */
  random?: Random | undefined;
}

// Looked up on each draw, so that a test which replaces Math.random is obeyed.
const defaultRandom: Random = () => Math.random();

/** Keeps `fixedShare` of each wait, and draws the rest at random. */
function jitter(backoff: Backoff, random: Random, fixedShare: number): Backoff {
  check("backoff", backoff, aFunction);
  check("random", random, aFunction);
  return (failures, previousMs) => {
    const ms = bounded(backoff(failures, previousMs));
    return ms * fixedShare + ms * (1 - fixedShare) * random();
  };
}

/** A wait drawn evenly from 0 to `backoff`'s. It spreads clients out the most. */
export const fullJitter = (backoff: Backoff, random: Random = defaultRandom): Backoff => jitter(backoff, random, 0);

/** Half of `backoff`'s wait, plus an even draw of up to the other half. */
export const equalJitter = (backoff: Backoff, random: Random = defaultRandom): Backoff => jitter(backoff, random, 0.5);

/** A wait drawn evenly from `baseMs` to three times the previous one, up to `maxMs`. */
export function decorrelated(options: DecorrelatedOptions): Backoff {
  checkOptions(options, { baseMs: aWait, maxMs: aDuration, random: aFunction });
  const { baseMs, maxMs, random = defaultRandom } = options;
  check("baseMs", baseMs, aWait);
  return (_, previousMs) => {
    const longestMs = 3 * Math.max(baseMs, bounded(previousMs));
    return bounded(baseMs + random() * (longestMs - baseMs), maxMs);
  };
}
