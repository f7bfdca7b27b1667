import { aDuration, aFunction, check } from "@dogged/internal";
import type { Backoff } from "./backoff.js";

/** Gives the wait after failure number `failures`, which counts from 1. */
export type Schedule = (failures: number) => number;

/**
 * Runs `backoff` for one retry loop. It remembers the previous wait for you, and throws a TypeError if `backoff` gives
 * anything but a number from 0 up, because a wait of NaN would retry without a pause.
 */
export function createSchedule(backoff: Backoff): Schedule {
  check("backoff", backoff, aFunction);
  let previousMs = 0;
  return (failures) => {
    const delayMs = backoff(failures, previousMs);
    check("backoff's result", delayMs, aDuration);
    previousMs = delayMs;
    return delayMs;
  };
}
