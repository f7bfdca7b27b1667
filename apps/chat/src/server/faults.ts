import type { MiddlewareHandler } from "hono";
import { MODE_HEADER, type Mode, TAB_HEADER } from "../protocol.js";

const WINDOW_MS = 10_000;
const FLAKY_FAILURE_RATE = 0.5;

/** Makes the routes behind it misbehave as the present mode says. */
export function faults(modeOf: () => Mode, clock: () => number): MiddlewareHandler {
  const served = new Set<string>();
  let windowEndsAt = 0;

  /** Allows each tab one read and one write in a window. Returns the wait until it may try again, or 0. */
  function rateWaitMs(client: string): number {
    const now = clock();
    if (now >= windowEndsAt) {
      windowEndsAt = now + WINDOW_MS;
      served.clear();
    }
    if (served.has(client)) return windowEndsAt - now;
    served.add(client);
    return 0;
  }

  return async (c, next) => {
    const mode = modeOf();
    c.header(MODE_HEADER, mode);

    const waitMs = mode === "limited" ? rateWaitMs(`${c.req.method} ${c.req.header(TAB_HEADER)}`) : 0;
    if (waitMs) return c.text("Too many requests", 429, { "Retry-After": String(Math.ceil(waitMs / 1000)) });

    const draw = mode === "flaky" ? Math.random() : 1;
    const fails = mode === "down" || draw < FLAKY_FAILURE_RATE;
    // Half of the flaky failures come after the work is done, which is the case that needs an idempotency key.
    if (!fails || draw < FLAKY_FAILURE_RATE / 2) await next();
    if (fails) c.res = c.text("The server is failing on purpose", 500);
    return c.res;
  };
}
