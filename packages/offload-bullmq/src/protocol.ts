// What callers and workers say to each other. Jobs outlive a deployment, so later versions must still read this one.
//
// A job's result does not go through BullMQ, whose event stream would show it to every caller, keep it after it is
// read, and drop it when trimmed. It goes into a hash that belongs to the caller.
import { encode } from "@dogged/offload";
import type { QueueOptions } from "./connection.js";

/** The data of a job. Its name is the task's. */
export interface JobData {
  dogged: 1;
  caller: string;
  /** Encoded, then in base64, because BullMQ stores JSON. */
  input: string;
  timeoutMs: number | undefined;
  maxReruns: number;
  resultTtlMs: number;
  /** The caller has many calls pending, so this reply may be announced in a batch with others. */
  busy?: true;
}

/** How often callers and workers poll Redis, in case a pub/sub message was lost. */
export const TICK_MS = 500;

/** Our keys, beside BullMQ's own. */
export function keysOf({ prefix = "bull", queue }: QueueOptions) {
  const base = `${prefix}:${queue}:dogged`;
  return {
    /**
     * A hash from job id to reply, and the channel that announces a new one. An announcement is an id, a space and its
     * reply, or is empty, which means that the hash is to be read.
     */
    replies: (caller: string) => `${base}:replies:${caller}`,
    /** Exists when a job's caller has cancelled it. */
    cancelled: (id: string) => `${base}:cancelled:${id}`,
    /** The channel that announces the id of such a job. */
    cancellations: `${base}:cancellations`,
    /** Exists while some worker is alive. */
    heartbeat: `${base}:heartbeat`,
  };
}

/** Redis would close the connection on a value a few times larger, failing other calls with it. */
const MAX_BYTES = 64 * 2 ** 20;

export function withinLimit(bytes: Uint8Array): Buffer {
  if (bytes.length > MAX_BYTES) throw new RangeError(`it is ${bytes.length} bytes, and the limit is 64 MiB`);
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

export const toBytes = (value: unknown): Buffer => withinLimit(encode(value));
