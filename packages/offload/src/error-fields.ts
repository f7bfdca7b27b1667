// Structured cloning keeps little of an error: not its fields, and its name only if that is a standard one.
import { types } from "node:util";
import { OverloadedError, WorkerLostError } from "./errors.js";

export interface ErrorParts<Value> {
  kind: string;
  fields: [key: string, value: Value, enumerable: boolean][];
}

/** The classes that exist on both sides. Any other arrives as the one that it extends. */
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

/** Read even when they come from the prototype, as a DOMException's do. */
const KNOWN_FIELDS = ["name", "message", "stack", "code", "retryAfterMs", "retryable"];

export const isError = (value: unknown): value is Error => value instanceof Error || types.isNativeError(value);

export const kindOf = (error: Error): string =>
  Object.entries(CLASSES).find(([, type]) => error instanceof type)?.[0] ?? "Error";

export function fieldsOf(error: Error): [key: string, enumerable: boolean][] {
  const keys = new Set([...KNOWN_FIELDS.filter((key) => key in error), ...Object.getOwnPropertyNames(error)]);
  return [...keys].map((key) => [key, Object.prototype.propertyIsEnumerable.call(error, key)]);
}

/** Makes `target` the error that the parts describe. */
export function assemble(target: object, { kind, fields }: ErrorParts<unknown>): Error {
  for (const [key, value, enumerable] of fields) {
    Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
  }
  const type = CLASSES[kind] ?? Error;
  // A DOMException that was copied as one must stay one, or Node cannot copy it again.
  return target instanceof type ? target : Object.setPrototypeOf(target, type.prototype);
}
