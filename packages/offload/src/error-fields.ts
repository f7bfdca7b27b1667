// Structured cloning keeps little of an error: not its fields, and its name only if that is a standard one.
import { types } from "node:util";
import { OverloadedError, WorkerLostError } from "./errors.js";

export interface ErrorFields<Value> {
  /** A key of `CLASSES`, or "Error". Replies in Redis store this field, so its name must stay. */
  kind: string;
  fields: [key: string, value: Value, enumerable: boolean][];
}

/**
 * The error classes that the caller and the worker both have. Any other class arrives as the one here that it extends.
 */
const CLASSES: Record<string, abstract new (...args: never[]) => Error> = {
  OverloadedError,
  WorkerLostError,
  AggregateError,
  EvalError,
  RangeError,
  ReferenceError,
  SyntaxError,
  TypeError,
  URIError,
};

/** These fields are read even when they come from the prototype, as a DOMException's do. */
const KNOWN_FIELDS = ["name", "message", "stack", "code", "retryAfterMs", "retryable"];

export const isError = (value: unknown): value is Error => value instanceof Error || types.isNativeError(value);

export const classNameOf = (error: Error): string =>
  Object.entries(CLASSES).find(([, type]) => error instanceof type)?.[0] ?? "Error";

export function fieldsOf(error: Error): [key: string, enumerable: boolean][] {
  const keys = new Set([...KNOWN_FIELDS.filter((key) => key in error), ...Object.getOwnPropertyNames(error)]);
  return [...keys].map((key) => [key, Object.prototype.propertyIsEnumerable.call(error, key)]);
}

/** Gives `target` the original error's fields and class. */
export function restoreError(target: object, { kind, fields }: ErrorFields<unknown>): Error {
  for (const [key, value, enumerable] of fields) {
    Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
  }
  const type = CLASSES[kind] ?? Error;
  // A DOMException that was copied as one must stay one, or Node cannot copy it again.
  return target instanceof type ? target : Object.setPrototypeOf(target, type.prototype);
}
