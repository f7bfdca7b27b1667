import { HttpError } from "@dogged/fetch";
import type { User } from "./user.js";

/** A timer can fire a little early by the clock of `Date.now()`. */
const CLOCK_SLACK_MS = 20;

/** What is left of the last `Retry-After` for `method`, in whole seconds. */
export const secondsToWait = (user: User, method: string): number =>
  Math.max(Math.ceil(((user.get().notBefore[method] ?? 0) - Date.now() - CLOCK_SLACK_MS) / 1000), 0);

/**
 * A fetch that repeats the server's 429 itself, and sends nothing, until the `Retry-After` is over. Each poller and
 * each send obeys the header already. This carries the wait over to the next one, also after a reload.
 */
export function keepRetryAfter(user: User): typeof fetch {
  return async (url, init) => {
    const method = init?.method ?? "GET";
    const seconds = secondsToWait(user, method);
    if (seconds) return new Response(null, { status: 429, headers: { "Retry-After": String(seconds) } });

    const response = await fetch(url, init);
    if (response.status === 429) {
      const { retryAfterMs = 0 } = new HttpError(response);
      user.update({ notBefore: { ...user.get().notBefore, [method]: Date.now() + retryAfterMs } });
    }
    return response;
  };
}
