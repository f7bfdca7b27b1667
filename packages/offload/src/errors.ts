import { timeoutError } from "@dogged/internal";

/** The queue was full. The task did not run, so it is safe to call again. */
export class OverloadedError extends Error {
  override readonly name = "OverloadedError";
  /** How long until there should be room, judging by how fast calls have been ending. */
  readonly retryAfterMs: number;

  constructor(maxQueue: number, retryAfterMs: number) {
    super(`The queue is full (maxQueue is ${maxQueue}); try again in ${retryAfterMs} ms`);
    this.retryAfterMs = retryAfterMs;
  }
}

/** The worker went away without an answer. The task may have done all, part or none of its work. */
export class WorkerLostError extends Error {
  override readonly name = "WorkerLostError";
  readonly retryable = false;

  constructor(task: string, why: string, options?: { cause?: unknown }) {
    super(`The outcome of task "${task}" is unknown: ${why}`, options);
  }
}

/** Marks an error as not retryable, because a retry would fail in the same way or repeat work that was done. */
export const notRetryable = (error: Error): Error => Object.assign(error, { retryable: false });

/** Not retryable, because a task that was cut short may already have had its effect. */
export const taskTimeout = (timeoutMs: number): Error => notRetryable(timeoutError("timeoutMs", timeoutMs));

export const cannotLoad = (module: string, cause: unknown): Error =>
  notRetryable(new Error(`Cannot load the tasks in ${module}: ${messageOf(cause)}`, { cause }));

export const messageOf = (error: unknown): string => String((error as Error | undefined)?.message ?? error);
