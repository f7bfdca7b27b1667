/**
 * Redis or the workers could not be reached for too long. The task did not run and will not, so it is safe to call
 * again.
 */
export class UnavailableError extends Error {
  override readonly name = "UnavailableError";

  constructor(task: string, why: string, options?: { cause?: unknown }) {
    super(`Task "${task}" did not run: ${why}`, options);
  }
}
