import { types } from "node:util";
import { classNameOf, type ErrorFields, fieldsOf, isError } from "./error-fields.js";
import { messageOf } from "./errors.js";
import { UncopyableError, type ValuePath } from "./uncopyable-error.js";

/** The values that structured cloning changes, and that the receiver restores. */
export interface Repairs {
  /** Buffers, which would arrive as plain Uint8Arrays. */
  buffers: Uint8Array[];
  /** Errors, which would lose their class and fields. */
  errors: [error: object, parts: ErrorFields<unknown>][];
}

/** Copies a value in the way that it is about to be copied. */
export type Copier = (value: object) => unknown;

/** A thread can write deeper values than the main thread has the stack to read, and that message would be dropped. */
const MAX_DEPTH = 1000;

const tagOf = (value: unknown): unknown => (value as { [Symbol.toStringTag]?: unknown })[Symbol.toStringTag];

/** A value with no parts, which any copy keeps. */
export const isPrimitive = (value: unknown): boolean =>
  typeof value === "object" ? value === null : typeof value !== "function" && typeof value !== "symbol";

/**
 * Throws if a part of the message would not survive a copy, and lists those that will need repair. Found any later,
 * a fault would be taken for a crash of the worker, or not be found at all.
 */
export function inspectMessage(message: readonly unknown[], testCopy: Copier): Repairs | undefined {
  if (message.every(isPrimitive)) return undefined;
  const repairs: Repairs = { buffers: [], errors: [] };
  const seen = new Set<unknown>();
  const path: ValuePath = { values: [], keys: [] };

  function refuse(type: unknown): never {
    throw new UncopyableError(`is a value of type ${type}`, path);
  }

  function visit(value: unknown, key: string | number): void {
    if (isPrimitive(value) || seen.has(value)) return;
    seen.add(value);
    path.keys.push(key);
    if (path.values.push(value) > MAX_DEPTH)
      throw new UncopyableError(`is nested more than ${MAX_DEPTH} levels deep`, path);
    if (typeof value !== "object") refuse(typeof value);
    visitParts(value as object);
    path.keys.pop();
    path.values.pop();
  }

  function visitParts(value: object): void {
    if (types.isProxy(value)) refuse("Proxy");
    const tag = tagOf(value);
    if (Array.isArray(value)) {
      // Not by index: an array can have named fields too, or billions of holes around a few items.
      visitEach(Object.values(value));
    } else if (tag && types.isSet(value)) {
      visitEach([...value]);
    } else if (tag && types.isMap(value)) {
      let position = 0;
      for (const entry of value) for (const keyOrValue of entry) visit(keyOrValue, position++);
    } else if (tag && (ArrayBuffer.isView(value) || types.isArrayBuffer(value))) {
      // Throws if it is empty because it has been transferred.
      if (!value.byteLength) structuredClone(value);
      if (Buffer.isBuffer(value)) repairs.buffers.push(value);
    } else if (Object.getPrototypeOf(value) !== Object.prototype && isError(value)) {
      visitError(value);
    } else {
      // Node turns many of its own classes into `{}` silently, and which ones depends on its version.
      if (tag && tagOf(testCopy(value)) !== tag) refuse(tag);
      if (Symbol.iterator in value && types.isArgumentsObject(value)) refuse("Arguments");
      for (const field of Object.keys(value)) visit((value as Record<string, unknown>)[field], field);
    }
  }

  function visitEach(items: readonly unknown[]): void {
    for (let position = 0; position < items.length; position++) visit(items[position], position);
  }

  function visitError(error: Error): void {
    const parts: ErrorFields<unknown> = { kind: classNameOf(error), fields: [] };
    for (const [key, enumerable] of fieldsOf(error)) {
      const field = Reflect.get(error, key);
      visit(field, key);
      parts.fields.push([key, field, enumerable]);
    }
    // Some versions of V8 cannot read back an error that is its own cause.
    testCopy(error);
    repairs.errors.push([error, parts]);
  }

  try {
    visitEach(message);
  } catch (cause) {
    throw cause instanceof UncopyableError
      ? cause
      : new UncopyableError(`cannot be copied (${messageOf(cause)})`, path, { cause });
  }
  return repairs.buffers.length || repairs.errors.length ? repairs : undefined;
}
