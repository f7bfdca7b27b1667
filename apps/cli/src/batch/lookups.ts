import { type Finding, Verifier } from "@dogged/internal";
import type { Job } from "../job/job.js";
import type { Flight } from "../job/recorder.js";
import type { Item } from "../request/build.js";
import type { Result } from "../result.js";

const FOUND = { state: "ok", status: 200, body: "null", bodyType: "json", verified: true } as const;

const UNPROVEN: Finding = {
  doubt: "The lookup has found no row, not even one that was sent again as a trial, so nothing more is sent again",
};

/** Sends one row again, in a batch of its own. */
type Resend = (row: Flight) => Promise<void>;

/**
 * Under `--verify`, looks up each unknown row of a batch by itself. A mistyped lookup calls every row absent. So while
 * there is no applied row to check it against, only one absent row is sent again, as a trial, and the others wait for it.
 */
export class BatchLookups {
  readonly verifier: Verifier<Item>;
  readonly #startedAt = performance.now();
  #hasApplied = false;
  /** The row that was sent again as the trial. */
  #trial: Flight | undefined;
  /** Settles once each absent row so far has been the trial, or has been passed over. */
  #trialQueue: Promise<unknown> = Promise.resolve();

  constructor(
    readonly job: Job,
    verify: (row: Item, context: { signal: AbortSignal }) => unknown,
    readonly stopped: AbortSignal,
    /** Hears the result of each row that is found, or is left unknown. */
    readonly onEnd: (result: Result) => void,
  ) {
    const { verifyAfter, timeout, concurrency } = job.options;
    this.verifier = new Verifier({ verify, verifyAfterMs: verifyAfter, timeoutMs: timeout, concurrency }, stopped);
    if (job.plan.appliedItem) this.noteApplied(job.plan.appliedItem, this.#startedAt);
  }

  noteApplied(input: Item, endedAt = performance.now()): void {
    this.#hasApplied = true;
    this.verifier.noteApplied({ input, endedAt });
  }

  /** Makes the rows that it finds `ok`, and returns those that are absent. The others stay `unknown`. */
  async settle(rows: Flight[], resend: Resend): Promise<Flight[]> {
    const absent = await Promise.all(rows.map((row) => this.#isAbsent(row, resend)));
    return rows.filter((_, at) => absent[at]);
  }

  async #isAbsent(row: Flight, resend: Resend): Promise<boolean> {
    const endedAt = row.result ? performance.now() : this.#startedAt;
    // It rejects only when the job is stopped.
    const check = () => this.verifier.check({ input: row, endedAt }, this.stopped).catch(() => undefined);
    let finding = await check();
    if (finding === false && !this.#hasApplied) {
      const isAbsent = row === this.#trial ? undefined : await this.#offerAsTrial(row, resend);
      if (isAbsent !== undefined) return isAbsent;
      finding = this.stopped.aborted ? undefined : this.#hasApplied ? await check() : UNPROVEN;
    }
    this.#record(row, finding);
    return finding === false;
  }

  /** Waits for the row's turn. Resolves to nothing if it is passed over, and otherwise to whether it is still absent. */
  #offerAsTrial(row: Flight, resend: Resend): Promise<boolean | undefined> {
    const turn = this.#trialQueue.then(async () => {
      if (this.#trial || this.#hasApplied || this.stopped.aborted) return undefined;
      this.#trial = row;
      this.#record(row, false);
      await resend(row);
      // A trial that was refused did no harm and showed nothing, so the next row takes its place.
      if (row.result?.state === "failed") this.#trial = undefined;
      return row.result?.state === "unknown" && this.#isAbsent(row, resend);
    });
    this.#trialQueue = turn;
    return turn;
  }

  #record(row: Flight, finding: Finding | undefined): void {
    const result = (row.result ?? row.before) as Result;
    if (finding === false) {
      row.entry?.absent();
      row.result = row.entry?.last;
      return;
    }
    if (finding === true) {
      row.result = this.job.recorder.ended(row, { ...FOUND, attempts: result.attempts }, false);
      this.noteApplied(row);
    } else row.result = finding ? { ...result, error: `${result.error}. ${finding.doubt}` } : result;
    this.onEnd(row.result);
  }
}
