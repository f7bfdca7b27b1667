import { fdatasyncSync, ftruncateSync } from "node:fs";
import { Writable } from "node:stream";
import { type JournalFile, writeAt } from "@dogged/journal";
import { type Claim, createClaim } from "./claim.js";

const CUT_EVERY_BYTES = 65_536;

/**
 * An output that has a journal. It never gets ahead of the journal, so a resumed run agrees with all that a killed
 * one showed, and any of it can be written again.
 */
export class OutputFile extends Writable {
  readonly #fd: number;
  readonly #journal: JournalFile;
  readonly #claim: Claim;
  #length = 0;
  /** Lengths at which it ends with a whole row. */
  readonly #cuts = [0];

  constructor(fd: number, journal: JournalFile) {
    super();
    this.#fd = fd;
    this.#journal = journal;
    this.#claim = createClaim((record) => journal.append(record));
  }

  override _write(rows: Buffer, _: unknown, done: (error?: Error) => void): void {
    this.#claim.add(rows);
    let fault: Error | undefined = this.#journal.flush();
    try {
      if (!fault) this.#append(rows);
    } catch (error) {
      fault = error as Error;
    }
    // Requests in flight get their turn while a long stretch of earlier results is copied.
    setImmediate(done, fault);
  }

  /** Tells the journal that this is all of it. */
  complete(): void {
    fdatasyncSync(this.#fd);
    this.#claim.complete();
  }

  /** Gives up its last rows to free some disk. Returns whether it had any. */
  shrink(): boolean {
    const cut = this.#cuts.pop();
    if (cut !== undefined) ftruncateSync(this.#fd, cut);
    return cut !== undefined;
  }

  #append(rows: Buffer): void {
    if (this.#length - (this.#cuts.at(-1) ?? 0) >= CUT_EVERY_BYTES) this.#cuts.push(this.#length);
    try {
      writeAt(this.#fd, this.#length, rows);
    } catch (error) {
      ftruncateSync(this.#fd, this.#length);
      throw error;
    }
    this.#length += rows.length;
  }
}
