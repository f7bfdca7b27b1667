import { factorAt, type Reply, type Scenario } from "./scenario.js";

/** Counts a request that arrives at `now`. A status of 200 lets it in. */
export type Limiter = (now: number) => Reply;

const wholeSeconds = (ms: number): string => String(Math.ceil(ms / 1000));

const quotaHeaders = (limit: number, remaining: number, resetMs: number) => ({
  "x-ratelimit-limit": String(limit),
  "x-ratelimit-remaining": String(Math.max(0, Math.floor(remaining))),
  "x-ratelimit-reset": wholeSeconds(resetMs),
});

function tokenBucket(scenario: Scenario, bucket: NonNullable<Scenario["bucket"]>): Limiter {
  const { burst, strict, announced, retryAfterMs, status = 429 } = bucket;
  let tokens = burst;
  let filledAt = 0;
  return (now) => {
    const perSecond = bucket.perSecond * factorAt(scenario, "rate", now);
    tokens = Math.min(burst, tokens + ((now - filledAt) * perSecond) / 1000);
    filledAt = now;
    const allowed = tokens >= 1;
    if (allowed || strict) tokens = Math.max(-perSecond, tokens - 1);
    const headers = announced ? quotaHeaders(burst, tokens, ((burst - tokens) / perSecond) * 1000) : {};
    return allowed ? { status: 200, headers } : { status, headers, retryAfterMs };
  };
}

/** The window opens with the first request after the last one closed, as in most in-memory stores. */
function fixedWindow({ limit, ms, tells, blockMs }: NonNullable<Scenario["window"]>): Limiter {
  let endsAt = 0;
  let used = 0;
  return (now) => {
    if (now >= endsAt) [endsAt, used] = [now + ms, 0];
    if (++used === limit + 1 && blockMs) endsAt = now + blockMs;
    const headers = tells === "quota" ? quotaHeaders(limit, limit - used, endsAt - now) : {};
    if (used <= limit) return { status: 200, headers };
    return { status: 429, headers, retryAfterMs: tells === "nothing" ? undefined : endsAt - now };
  };
}

/** At most `limit` accepted requests in any stretch of `ms`. */
function slidingLog({ limit, ms }: NonNullable<Scenario["window"]>): Limiter {
  const accepted: number[] = [];
  return (now) => {
    if (now - (accepted.at(-limit) ?? -Infinity) < ms) return { status: 429 };
    accepted.push(now);
    return { status: 200 };
  };
}

/** As HAProxy counts: this window's requests, refused ones too, and a fading share of the last window's. */
function slidingCounter({ limit, ms }: NonNullable<Scenario["window"]>): Limiter {
  const counts: number[] = [];
  return (now) => {
    const index = Math.floor(now / ms);
    counts[index] = (counts[index] ?? 0) + 1;
    const count = counts[index] + (counts[index - 1] ?? 0) * (index + 1 - now / ms);
    return { status: Math.floor(count) > limit ? 429 : 200 };
  };
}

export function limiterOf(scenario: Scenario): Limiter {
  const { bucket, window } = scenario;
  if (bucket) return tokenBucket(scenario, bucket);
  if (!window) return () => ({ status: 200 });
  return { fixed: fixedWindow, log: slidingLog, counter: slidingCounter }[window.style ?? "fixed"](window);
}

/** All the headers of a reply. */
export const headersOf = ({ headers, retryAfterMs }: Reply): Record<string, string> => ({
  ...headers,
  ...(retryAfterMs && { "retry-after": wholeSeconds(retryAfterMs) }),
});
