import { startTimer, timeoutError } from "@dogged/internal";
import type { Call } from "./call.js";
import type { Policy } from "./options.js";
import type { Failure, Limits } from "./reply.js";

/** The longest extra time that a request gets when its timer fires late. */
const MOST_GRACE_MS = 1000;

/**
 * Like `startTimer`, for a wait on the network. A timer that fires late means that the process was blocked, and the
 * answer may be waiting in the socket, so there is first some time to read it.
 */
export function startDeadline(ms: number, expire: () => void): () => void {
  const dueAt = performance.now() + ms;
  let cancel = startTimer(ms, () => {
    const lateMs = performance.now() - dueAt;
    if (lateMs > 1) cancel = startTimer(Math.min(lateMs, MOST_GRACE_MS), expire);
    else expire();
  });
  return () => cancel();
}

/** The failure for a timer that was due at `dueAt`, or at the request's deadline if that came first. */
export function timedOut(
  call: Call,
  policy: Policy,
  { deadline }: Limits,
  option: "timeoutMs" | "idleTimeoutMs",
  dueAt: number,
): Failure {
  return deadline <= dueAt
    ? { error: timeoutError("totalTimeoutMs", policy.totalTimeoutMs), kind: "final" }
    : { error: timeoutError(option, policy[option] ?? call.defaultTimeoutMs), kind: "transient" };
}
