import type { Stats } from "node:fs";
import type { JournalRecord, ResultRecord, SendingRecord } from "./records.js";

/** Version 1 did not note when a key was made, so all its keys count as old as the file. Some disks give no birth time. */
export const ageOfKeys = ({ birthtimeMs, mtimeMs }: Stats): number =>
  Math.floor(Math.min(birthtimeMs || mtimeMs, mtimeMs));

/**
 * Version 1 has the same records as version 2, but took three answers to a write as proof that it had failed: 408, 503,
 * and 409 to a request with a key. Any of them can come after the write is applied, so they are read as `unknown`.
 */
export class Version1 {
  /** Whether the records being read are of version 1, as the last `run` record showed. */
  #isCurrent = false;
  /** Whether each write in flight is repeatable, by row. Only a `sending` record tells a write from a read. */
  readonly #writes = new Map<string, boolean>();
  /** The same for each result that is wrong, by its offset. */
  readonly #misjudged = new Map<number, boolean>();

  /** Takes each record in the file's order. */
  notice(record: JournalRecord, offset: number): void {
    if (record.type === "run") this.#isCurrent = record.at === undefined;
    if (!this.#isCurrent) return;
    if (record.type === "sending") this.#writes.set(record.row, record.repeatable);
    if (record.type !== "result") return;
    const repeatable = this.#writes.get(record.row);
    this.#writes.delete(record.row);
    if (repeatable === undefined || record.state !== "failed") return;
    // A key from the user's own header was not stored. It shows in that the 409 was retried.
    const keyed = record.key !== undefined || (repeatable && record.attempts > 1);
    if (record.status === 408 || record.status === 503 || (record.status === 409 && keyed)) {
      this.#misjudged.set(offset, repeatable);
    }
  }

  /** The record as version 2 would have written it. */
  correct<Read extends SendingRecord | ResultRecord>(record: Read, offset: number): Read {
    if (record.type !== "result" || !this.#misjudged.has(offset)) return record;
    return { ...record, state: "unknown", applied: true, again: record.again && this.#misjudged.get(offset) };
  }
}
