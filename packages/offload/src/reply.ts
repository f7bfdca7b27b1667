import { encode } from "./bytes.js";
import { classNameOf, type ErrorFields, fieldsOf, isError, restoreError } from "./error-fields.js";

/** A thrown value as plain data, without whatever could not be sent. */
type Packed = PackedError | { items: Packed[] } | { value: unknown };
interface PackedError extends ErrorFields<Packed> {}

/** How a task ended, in a form that can be sent. Tuples copy faster than objects, having no keys. */
export type Reply = [returned: true, value: unknown] | [returned: false, thrown: Packed];

function pack(value: unknown, seen: Map<Error, PackedError>): Packed {
  if (Array.isArray(value) && value.some(isError)) return { items: value.map((item) => pack(item, seen)) };
  if (!isError(value)) {
    // Throws if the value cannot be sent.
    encode(value);
    return { value };
  }
  const known = seen.get(value);
  if (known) return known;
  const packed: PackedError = { kind: classNameOf(value), fields: [] };
  seen.set(value, packed);
  for (const [key, enumerable] of fieldsOf(value)) {
    try {
      packed.fields.push([key, pack(Reflect.get(value, key), seen), enumerable]);
    } catch {
      // A field that cannot be sent, such as a socket, must not cost the caller the error itself.
    }
  }
  return packed;
}

function unpack(packed: Packed, seen: Map<Packed, Error>): unknown {
  if ("value" in packed) return packed.value;
  if ("items" in packed) return packed.items.map((item) => unpack(item, seen));
  const known = seen.get(packed);
  if (known) return known;
  const error = new Error();
  seen.set(packed, error);
  return restoreError(error, {
    kind: packed.kind,
    fields: packed.fields.map(([key, field, enumerable]) => [key, unpack(field, seen), enumerable]),
  });
}

/**
 * For authors of plans: the reply of a task that threw. Throws if the thrown value is not an error and cannot be sent.
 */
export const packError = (error: unknown): Reply => [false, pack(error, new Map())];

/** For authors of plans: returns what the task returned, or throws what it threw. */
export function unpackReply(reply: Reply): unknown {
  if (reply[0]) return reply[1];
  throw unpack(reply[1], new Map());
}
