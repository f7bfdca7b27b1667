import { equalJitter, exponential } from "@dogged/backoff";
import { createFetch, ensureOk, HttpError } from "@dogged/fetch";
import { type Feed, MODE_HEADER, type Mode, type Post, type Receipt, TAB_HEADER } from "../protocol.js";
import { keepRetryAfter } from "./retry-after.js";
import type { User } from "./user.js";

interface SendOptions {
  signal: AbortSignal;
  onRetry: (reason: string, delayMs: number) => void;
}

export interface Api {
  /** Makes one attempt, since the poller decides when to try again. */
  readFeed(cursor: string, signal: AbortSignal, onMode: (mode: Mode) => void): Promise<Feed>;
  /** Makes up to five attempts. The key makes the POST safe to repeat, in this call and in later ones. */
  sendMessage(key: string, post: Post, options: SendOptions): Promise<Receipt>;
  setMode(mode: Mode): Promise<void>;
}

const TIMEOUT_MS = 10_000;

export function createApi(user: User): Api {
  const headers = { [TAB_HEADER]: user.id, "Content-Type": "application/json" };
  const fetchOnce = keepRetryAfter(user);

  return {
    async readFeed(cursor, signal, onMode) {
      const response = await fetchOnce(`api/messages?${new URLSearchParams({ after: cursor })}`, { headers, signal });
      const mode = response.headers.get(MODE_HEADER);
      if (mode) onMode(mode as Mode);
      return (await ensureOk(response)).json();
    },

    async sendMessage(key, post, { signal, onRetry }) {
      const fetchWithRetries = createFetch({
        fetch: fetchOnce,
        maxAttempts: 5,
        backoff: equalJitter(exponential({ baseMs: 400 })),
        timeoutMs: TIMEOUT_MS,
        // A 500 leaves a write unknown, but this server's "down" is proof that it stored nothing.
        judge: (response) => (response.headers.get(MODE_HEADER) === "down" ? "retry" : undefined),
        onRetry: ({ result, error, delayMs }) => onRetry(reasonOf(result ? new HttpError(result) : error), delayMs),
      });
      const response = await fetchWithRetries("api/messages", {
        method: "POST",
        headers: { ...headers, "Idempotency-Key": key },
        body: JSON.stringify(post),
        signal,
      });
      return (await ensureOk(response)).json();
    },

    async setMode(mode) {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      await ensureOk(fetch("api/mode", { method: "PUT", headers, body: JSON.stringify({ mode }), signal }));
    },
  };
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof HttpError && error.status === status;

/** A few words on why a request failed. */
export function reasonOf(error: unknown): string {
  if (error instanceof HttpError) return `HTTP ${error.status}`;
  return (error as Error).name === "TimeoutError" ? "Timed out" : "No answer";
}
