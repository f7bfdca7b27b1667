import type { State } from "./types.js";

/** An error that says what became of its write. */
export interface StatedError extends Error {
  readonly state: State;
  /** False when sending the request again could write twice. */
  readonly retryable?: false;
}

const STATES: readonly unknown[] = ["ok", "failed", "unknown", "unsent"] satisfies State[];

/** Whether `error` says what became of a write, as all that this package throws for one does. */
export const hasState = (error: unknown): error is StatedError =>
  STATES.includes((error as Partial<StatedError> | null | undefined)?.state);

/** The fields that an error has for a write in `state`. */
export const stateFields = (state: State): Pick<StatedError, "state" | "retryable"> =>
  state === "ok" || state === "unknown" ? { state, retryable: false } : { state };

export const messageOf = (error: unknown): string => (error as Error | null | undefined)?.message ?? String(error);

/**
 * A copy of `original` with `fields` added. The original may be the caller's, and may end many requests, so it is left
 * alone. The copy has its class, name and fields, and has it as its cause.
 */
export function copyError<Fields extends object>(original: unknown, fields: Fields, addendum = ""): Error & Fields {
  const { name = "Error", code, cause } = Object(original) as Partial<Error> & { code?: unknown };
  // Fetch wraps a network error in a TypeError, and callers look for its code one level down.
  const copy = new Error(messageOf(original) + addendum, { cause: name === "TypeError" && cause ? cause : original });
  const { cause: _, message: __, ...own } = original instanceof Error ? original : ({} as Error);
  Object.assign(copy, own, code === undefined ? {} : { code }, fields);
  Object.defineProperty(copy, "name", { value: name, writable: true, configurable: true });
  return original instanceof Error
    ? Object.setPrototypeOf(copy, Object.getPrototypeOf(original))
    : (copy as Error & Fields);
}

/** A copy of `original` that has a write's state. */
export const withState = (original: unknown, state: State, addendum = ""): StatedError =>
  copyError(original, stateFields(state), addendum);
