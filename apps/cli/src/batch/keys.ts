import { hash, randomUUID } from "node:crypto";
import type { Task } from "../job/task.js";

/** The hex digits in the last group of a UUID. */
const DIGEST_LENGTH = 12;

const digestOf = (rows: Task[]): string => hash("sha256", rows.map(({ row }) => row).join()).slice(0, DIGEST_LENGTH);

/**
 * A new Idempotency-Key: a UUID that ends in a digest of the batch's rows. The journal keeps it with each row, so a
 * later run can tell whether the rows that it finds under a key are the whole batch, in the same order.
 */
export const keyFor = (rows: Task[]): string => randomUUID().slice(0, -DIGEST_LENGTH) + digestOf(rows);

export const isKeyOf = (key: string, rows: Task[]): boolean => key.endsWith(digestOf(rows));
