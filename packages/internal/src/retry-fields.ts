// The two fields by which an error, from any package or from a user, steers whoever might try again.
type Fields = { retryAfterMs?: number; retryable?: unknown } | null | undefined;

/** The least wait before the next try: `retryAfterMs`, or 0 if that is missing or is no positive number. */
export function retryAfterOf(failure: unknown): number {
  const ms = Number((failure as Fields)?.retryAfterMs);
  return Number.isNaN(ms) ? 0 : Math.max(ms, 0);
}

/** Whether `retryable: false` forbids another try. */
export const isFinal = (error: unknown): boolean => (error as Fields)?.retryable === false;
