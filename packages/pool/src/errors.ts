/** A run was cut short: by an abort, or because its source or a hook threw. That reason is the `cause`. */
export class PoolError<Item = unknown> extends Error {
  override readonly name = "PoolError";

  constructor(
    /** The outcome of every input that was taken from the source. */
    readonly outcomes: Item[],
    cause: unknown,
  ) {
    super(`The run was cut short${cause instanceof Error ? `: ${cause.message}` : ""}`, { cause });
  }
}

/**
 * The source handed an input over after the run had stopped. The task was never called for it, so it is safe to redo.
 */
export class NotStartedError extends Error {
  override readonly name = "NotStartedError";

  /** @param cause What cut the run short, unless that was `stop()` or `break`. */
  constructor(cause?: unknown) {
    super("The run stopped before this input was started", cause === undefined ? {} : { cause });
  }
}
