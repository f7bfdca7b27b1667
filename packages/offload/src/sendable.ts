import { types } from "node:util";
import * as workerThreads from "node:worker_threads";
import type { Rule } from "@dogged/internal";
import { restoreError } from "./error-fields.js";
import { messageOf, notRetryable } from "./errors.js";
import { type Copier, inspectMessage, type Repairs } from "./inspect-message.js";
import { UncopyableError } from "./uncopyable-error.js";

/** A message, with its repairs if it needs any. They are copied together, so on arrival they still point into it. */
export type Envelope<Message extends unknown[]> = Message | (Repairs & { message: Message });

/** Throws if the message cannot be sent. */
export function toEnvelope<Message extends unknown[]>(
  message: Message,
  testCopy: Copier = structuredClone,
): Envelope<Message> {
  const repairs = inspectMessage(message, testCopy);
  return repairs ? { message, ...repairs } : message;
}

export function fromEnvelope<Message extends unknown[]>(envelope: Envelope<Message>): Message {
  if (Array.isArray(envelope)) return envelope;
  for (const buffer of envelope.buffers) Object.setPrototypeOf(buffer, Buffer.prototype);
  for (const [error, parts] of envelope.errors) restoreError(error, parts);
  return envelope.message;
}

/** Small Buffers share one block of memory. Asked to move it, Node 20 copies it, and later versions throw. */
const { isMarkedAsUntransferable: isShared } = workerThreads as { isMarkedAsUntransferable?(value: object): boolean };

/** Copies a value now, taking `buffers` from their owner, so that posting the copy later cannot fail. */
export function detach<T>(value: T, buffers: readonly ArrayBuffer[]): [value: T, transfer: ArrayBuffer[]] {
  const transfer = [...new Set(buffers)].filter((buffer) => !isShared?.(buffer));
  return structuredClone([value, transfer], { transfer });
}

export const copy = <Message extends unknown[]>(message: Message, transfer: readonly ArrayBuffer[] = []): Message =>
  fromEnvelope(detach(toEnvelope(message), transfer)[0]);

/** For authors of plans: the error for a value that could not be copied. Given `value`, it says where the fault is. */
export function unsendable(part: "input" | "result" | "error", task: string, cause: unknown, value?: unknown): Error {
  const why = cause instanceof UncopyableError ? cause.describeFrom(value, part) : messageOf(cause);
  return notRetryable(new TypeError(`The ${part} of task "${task}" cannot be sent: ${why}`, { cause }));
}

export const anArrayBuffer: Rule = ["an ArrayBuffer, such as bytes.buffer", types.isArrayBuffer];
