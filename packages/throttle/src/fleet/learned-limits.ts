import type { Governor } from "../control/governor.js";
import type { Attempt } from "../control/types.js";
import type { Verdict } from "../lane-types.js";
import { estimateIn, nextEstimate, paceOf } from "./pace.js";
import type { Note, Report, Summary } from "./store.js";

/** The fleet's recent rate is measured over this long. */
const RECENT_MS = 1000;
/** Pushback says nothing of an estimate until the members have had this many heartbeats to take it up. */
const SETTLING_BEATS = 2;
/** The calls that the fleet opens with, before a first answer or a heartbeat. */
const OPENING_CALLS = 8;

/** Pools what the members' controllers learn from pushback: the rate, and caps on the calls in flight. */
export class LearnedLimits {
  /** The most calls in flight that the others' experience allows this member. */
  concurrency = Infinity;
  /** The next report has news that should not wait for a heartbeat. */
  hasNews = false;
  private accepted = 0;
  private reportedAt = -Infinity;
  private said = { isBusy: false, perSecond: 0 };
  /** The fleet's count of accepted calls in the last few summaries, oldest first. */
  private readonly counts: { at: number; accepted: number }[] = [];
  private isOpening = true;
  private wasLastAccepted = true;
  private settledAt = -Infinity;
  private pushback: { pausedMs: number } | undefined = undefined;
  private rank = 0;
  private proposal: Note | undefined = undefined;

  ended(now: number, governor: Governor, { sentAt }: Attempt, { kind, retryAfterMs = 0 }: Verdict): void {
    if (this.isOpening) this.concurrency = Infinity;
    this.isOpening = false;
    if (kind === "success" || kind === "failure") {
      this.accepted++;
      this.wasLastAccepted = true;
      return;
    }
    // The governor has already ruled out chance, the item's own fault and a cap.
    if (governor.pushedBackAt !== now || governor.concurrency.cap < Infinity) return;
    // Probes of a server that stays shut are all one piece of news.
    if (this.wasLastAccepted && sentAt >= this.settledAt && !this.pushback) {
      this.pushback = { pausedMs: retryAfterMs };
      this.hasNews = true;
    }
    this.wasLastAccepted = false;
  }

  report(now: number, governor: Governor, isBusy: boolean, forMs: number, report: Report): void {
    const perSecond = isBusy ? 0 : Math.round((1000 * this.accepted) / Math.max(1, now - this.reportedAt));
    const { cap } = governor.concurrency;
    const isCapped = isBusy && cap < Infinity;
    report.amounts.queueing = { value: +isBusy, forMs };
    report.amounts["unqueued per second"] = { value: perSecond, forMs };
    report.amounts.capped = { value: +isCapped, forMs };
    report.amounts.caps = { value: isCapped ? Math.ceil(cap) : 0, forMs };
    report.counts.accepted = this.accepted;
    if (this.proposal) report.notes.rate = this.proposal;
    this.said = { isBusy, perSecond };
    this.reportedAt = now;
    this.accepted = 0;
    this.proposal = undefined;
    this.hasNews = false;
  }

  read(now: number, governor: Governor, beatMs: number, summary: Summary): void {
    const { sums, notes } = summary;
    const queueing = (sums.queueing ?? 0) + +!this.said.isBusy;
    const accepted = summary.counts.accepted ?? 0;
    this.isOpening &&= !this.counts.length;
    const recentPerMs = this.measure(summary.now, accepted);
    const rank = notes.rate?.rank ?? 0;
    let estimate = estimateIn(notes.rate);
    if (this.pushback && rank === this.rank && !this.hasNews) {
      estimate = nextEstimate(estimate, { at: summary.now, accepted, recentPerMs, ...this.pushback });
      this.proposal = { rank: rank + 1, text: JSON.stringify(estimate) };
      this.hasNews = true;
    }
    if (this.proposal || rank !== this.rank) this.pushback = undefined;
    this.rank = rank;

    const meanCap = sums.capped && !estimate ? Math.ceil((sums.caps ?? 0) / sums.capped) : Infinity;
    // One more than the mean, so that caps can still be tested.
    this.concurrency = Math.min(meanCap + 1, this.isOpening ? Math.ceil(OPENING_CALLS / queueing) : Infinity);
    if (!estimate) return;
    this.settledAt = now + (estimate.at - summary.now) + SETTLING_BEATS * beatMs;
    const pace = paceOf(estimate, accepted);
    const takenPerMs = ((sums["unqueued per second"] ?? 0) - this.said.perSecond) / 1000;
    this.keepTo(now, governor, Math.max((pace - takenPerMs) / queueing, pace / (sums.members ?? 1)));
  }

  private keepTo(now: number, { rate }: Governor, perMs: number): void {
    // Members that start in step would send in bursts.
    if (rate.perMs === Infinity) rate.opensAt = now + Math.random() / perMs;
    else if (rate.opensAt > now) rate.opensAt = now + ((rate.opensAt - now) * rate.perMs) / perMs;
    rate.adopt(perMs);
  }

  /** The fleet's accepted calls per millisecond of late. A shorter burst is spread over the whole stretch. */
  private measure(at: number, accepted: number): number {
    const { counts } = this;
    // A count that has fallen means that the store lost its data.
    if (accepted < (counts.at(-1)?.accepted ?? 0)) counts.length = 0;
    counts.push({ at, accepted });
    while ((counts[1]?.at ?? at) <= at - RECENT_MS) counts.shift();
    const first = counts[0] ?? { at, accepted };
    const calls = Math.max(OPENING_CALLS, accepted - first.accepted);
    return calls / Math.max(RECENT_MS, at - first.at);
  }
}
