import { randomFrom } from "./random.js";
import type { Fault, Script } from "./types.js";

/** Each distinct request meets these faults in turn, and then none. */
export const inTurn =
  (...faults: (Fault | undefined)[]): Script =>
  ({ visit }) =>
    faults[visit - 1];

/** Each fault strikes its share of requests. Which ones depends on the seed and the request, never on timing. */
export const seeded =
  (seed: number, shares: readonly (readonly [share: number, fault: Fault])[]): Script =>
  ({ method, path, body, visit }) => {
    let left = randomFrom(seed, method, path, body, visit);
    for (const [share, fault] of shares) {
      left -= share;
      if (left < 0) return fault;
    }
  };

/** A token bucket: past `perSecond`, after a `burst`, requests get 429. Those let in go on to `next`. */
export function rateLimited(limit: { perSecond: number; burst: number; retryAfter?: string }, next?: Script): Script {
  const { perSecond, burst, retryAfter } = limit;
  let tokens = burst;
  let filledAt = performance.now();
  return (request) => {
    const now = performance.now();
    tokens = Math.min(burst, tokens + ((now - filledAt) / 1000) * perSecond);
    filledAt = now;
    if (tokens < 1) return { status: 429, headers: retryAfter ? { "retry-after": retryAfter } : {} };
    tokens--;
    return next?.(request);
  };
}
