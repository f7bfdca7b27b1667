import type { Verdict } from "../lane-types.js";
import type { Attempt, Load } from "./attempt.js";

/** Announced pauses stop the clock only this many times in a row, or a server could string a job along for ever. */
const FREE_PAUSES = 10;
/** After this many failures, calls are picked from far away in the queue. */
const SUSPECT = 6;
/** The items that must fail to show an outage. Plain 500s take the most, since bad items tend to be neighbours. */
const COSTLY_ITEMS = 4;
const TELLING_ITEMS = 8;
const NEIGHBOURS = 64;

/** Whether the attempt may have cost its item for good. */
export const isCostly = ({ unrepeatable, left }: Attempt, { kind, retryAfterMs }: Verdict): boolean =>
  unrepeatable && left && kind !== "refusal" && retryAfterMs === undefined;

/** Failures in the order of sending, with no success among or after them. */
export class Streak {
  count = 0;
  items = 0;
  /** From 1 up, it is the server that is failing and not the items. */
  evidence = 0;
  /** Whether any was more than a plain failure. */
  grave = false;
  /** Whether the server failed a call that had it to itself. */
  total = false;
  last: number;
  lastAt: number;
  private pauses = 0;
  /** The last call sent before it became suspect. */
  private suspectAfter = Infinity;

  /** `since` moves on by the pauses that the server announces. */
  constructor(
    readonly first: number,
    public since: number,
  ) {
    this.last = first;
    this.lastAt = since;
  }

  /** Failures come back sooner than successes, so a few in a row mean little unless they were also sent in a row. */
  get density(): number {
    return this.count / (this.last - this.first + 1);
  }

  get suspect(): boolean {
    return this.suspectAfter < Infinity && this.density > 0.5;
  }

  add(now: number, attempt: Attempt, verdict: Verdict, load: Load, pausedMs: number): void {
    const { serial, crowd, history } = attempt;
    const { kind, quota } = verdict;
    if (serial >= this.first) this.count++;
    const first = !history || history.warming;
    if (first) this.items++;
    this.lastAt = now + pausedMs;
    this.grave ||= kind !== "failure" && kind !== "refusal";
    if (pausedMs > 0 && this.pauses < FREE_PAUSES) this.since += pausedMs;
    if (pausedMs > 0 && crowd === 1) this.pauses += quota ? 0.05 : 1;
    if (kind === "refusal") return;

    this.total ||= crowd === 1 && this.count > 1;
    if (first) {
      const distant = serial > this.suspectAfter && load.fresh > NEIGHBOURS;
      const telling = kind !== "failure" || distant;
      this.evidence += 1 / (isCostly(attempt, verdict) ? COSTLY_ITEMS : telling ? TELLING_ITEMS : NEIGHBOURS);
    }
    if (this.count >= SUSPECT) this.suspectAfter = Math.min(this.suspectAfter, load.granted);
  }
}
