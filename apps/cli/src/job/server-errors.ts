const PATIENCE_MS = 60_000;
/** Fewer rows than this may just be bad rows, which use up their own attempts. */
const LEAST_ROWS = 8;

/**
 * Stops a job that has got nothing but 500s for a minute. A server that is restarting answers 502, 503 or not at all,
 * and is worth an hour's wait. A 500 comes from the application, which is up and is likely to keep failing these rows.
 */
export class ServerErrors {
  #since = 0;
  readonly #rows = new Set<number>();

  constructor(readonly stop: (reason: Error) => void) {}

  /** Notes how an attempt of the row at `index` ended. */
  note(index: number, status: number | undefined): void {
    if (status !== 500) {
      if (this.#rows.size > 0) this.#rows.clear();
      return;
    }
    if (this.#rows.size === 0) this.#since = performance.now();
    if (this.#rows.size < LEAST_ROWS) this.#rows.add(index);
    else if (performance.now() - this.#since >= PATIENCE_MS) {
      this.stop(new Error("the server has answered only 500 for a minute. To wait longer for it, pass --max-wait."));
    }
  }
}
