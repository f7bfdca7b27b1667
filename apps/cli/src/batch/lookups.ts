import { Verifier } from "@dogged/internal";
import type { Job } from "../job/job.js";
import type { Flight } from "../job/recorder.js";
import type { Item } from "../request/build.js";
import type { Result } from "../result.js";

const FOUND = { state: "ok", status: 200, body: "null", bodyType: "json", verified: true } as const;

/** Under `--verify`, looks up each unknown row of a batch by itself. */
export class BatchLookups {
  readonly verifier: Verifier<Item>;
  readonly #startedAt = performance.now();

  constructor(
    readonly job: Job,
    verify: (row: Item, context: { signal: AbortSignal }) => unknown,
    readonly stopped: AbortSignal,
  ) {
    const { verifyAfter, timeout, concurrency } = job.options;
    this.verifier = new Verifier({ verify, verifyAfterMs: verifyAfter, timeoutMs: timeout, concurrency }, stopped);
    const input = job.plan.appliedItem;
    if (input) this.verifier.noteApplied({ input, endedAt: this.#startedAt });
  }

  /** Makes the rows that it finds `ok`, and returns those that are absent. The others stay `unknown`. */
  async settle(rows: Flight[]): Promise<Flight[]> {
    const absent = await Promise.all(rows.map((row) => this.#isAbsent(row)));
    return rows.filter((_, at) => absent[at]);
  }

  async #isAbsent(row: Flight): Promise<boolean> {
    const result = (row.result ?? row.before) as Result;
    const endedAt = row.result ? performance.now() : this.#startedAt;
    // It rejects only when the job is stopped.
    const finding = await this.verifier.check({ input: row, endedAt }, this.stopped).catch(() => undefined);
    if (finding === true) row.result = this.job.recorder.ended(row, { ...FOUND, attempts: result.attempts }, false);
    else if (finding === false) {
      row.entry?.absent();
      row.result = row.entry?.last;
    } else row.result = finding ? { ...result, error: `${result.error}. ${finding.doubt}` } : result;
    return finding === false;
  }
}
