import type { Governor } from "../control/governor.js";
import type { Attempt } from "../control/types.js";
import type { Verdict } from "../lane-types.js";
import { estimateIn, isSuspended, nextEstimate, paceOf } from "./pace.js";
import type { Note, Report, Summary } from "./store.js";

/** The fleet's recent rate is measured over this long. */
const RECENT_MS = 1000;
/** Pushback says nothing of an estimate until the members have had this many heartbeats to take it up. */
const SETTLING_BEATS = 2;
/** Until its first heartbeat a member has its part of these calls in flight, and a little more for each answer. */
const OPENING = { calls: 8, perAnswer: 0.25 };

/** Members that compete for a server's workers end up with uneven caps, so each moves its own a step towards the mean. */
function evenOut({ concurrency }: Governor, meanCap: number): void {
  if (concurrency.cap < Math.floor(meanCap)) concurrency.cap++;
  else if (concurrency.cap > Math.ceil(meanCap)) concurrency.cap--;
}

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
  private openingUntil: number | undefined = undefined;
  /** When the last call left that was accepted, unless pushback has come since. */
  private acceptedSentAt = Infinity;
  private estimatedAt = -Infinity;
  private settledAt = -Infinity;
  private pushback: { pausedMs: number } | undefined = undefined;
  private rank = 0;
  private proposal: Note | undefined = undefined;

  ended(now: number, governor: Governor, { sentAt }: Attempt, { kind, retryAfterMs = 0 }: Verdict): void {
    if (kind === "success" || kind === "failure") {
      this.accepted++;
      this.acceptedSentAt = sentAt;
      if (this.isOpening) this.concurrency += OPENING.perAnswer;
      return;
    }
    // The governor has already ruled out chance, the item's own fault and a cap.
    if (governor.pushedBackAt !== now || governor.concurrency.cap < Infinity) return;
    // Probes of a server that stays shut are all one piece of news.
    if (this.acceptedSentAt > this.estimatedAt && sentAt >= this.settledAt && !this.pushback) {
      this.pushback = { pausedMs: retryAfterMs };
      this.hasNews = true;
    }
    this.acceptedSentAt = -Infinity;
  }

  report(now: number, governor: Governor, isBusy: boolean, forMs: number, report: Report): void {
    const perSecond = isBusy ? 0 : Math.round((1000 * this.accepted) / Math.max(1, now - this.reportedAt));
    const { cap } = governor.concurrency;
    const isCapped = isBusy && cap < Infinity;
    report.amounts.push(
      { name: "queueing", value: +isBusy, forMs },
      { name: "unqueued per second", value: perSecond, forMs },
      { name: "capped", value: +isCapped, forMs },
      { name: "caps", value: isCapped ? Math.ceil(cap) : 0, forMs },
    );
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
    this.openingUntil ??= now + beatMs / 2;
    this.isOpening = now < this.openingUntil;
    const recent = this.measure(summary.now, accepted);
    const rank = notes.rate?.rank ?? 0;
    let estimate = estimateIn(notes.rate);
    const isLeftAlone = isSuspended(estimate, summary.now);
    if (isLeftAlone) this.pushback = undefined;
    if (this.pushback && rank === this.rank && !this.hasNews) {
      estimate = nextEstimate(estimate, { at: summary.now, accepted, ...recent, ...this.pushback });
      this.proposal = { rank: rank + 1, text: JSON.stringify(estimate) };
      this.hasNews = true;
    }
    if (this.proposal || rank !== this.rank) this.pushback = undefined;
    if (isLeftAlone && rank !== this.rank) governor.rate.forget();
    if (estimate?.isFruitless) estimate = undefined;
    this.rank = rank;

    const meanCap = sums.capped && !estimate ? (sums.caps ?? 0) / sums.capped : Infinity;
    if (meanCap < Infinity) evenOut(governor, meanCap);
    // A member with no experience of its own goes by the others', with one slot more to find out.
    const inherited = governor.pushedBackAt === -Infinity ? Math.ceil(meanCap) + 1 : Infinity;
    this.concurrency = Math.min(inherited, this.isOpening ? Math.ceil(OPENING.calls / queueing) : Infinity);
    if (!estimate) return;
    this.estimatedAt = now + (estimate.at - summary.now);
    this.settledAt = this.estimatedAt + SETTLING_BEATS * beatMs;
    governor.pushedBackAt = Math.max(governor.pushedBackAt, this.estimatedAt);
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
  private measure(at: number, accepted: number): { recentPerMs: number; recentMs: number } {
    const { counts } = this;
    // A count that has fallen means that the store lost its data.
    if (accepted < (counts.at(-1)?.accepted ?? 0)) counts.length = 0;
    counts.push({ at, accepted });
    while ((counts[1]?.at ?? at) <= at - RECENT_MS) counts.shift();
    const first = counts[0] ?? { at, accepted };
    const calls = Math.max(OPENING.calls, accepted - first.accepted);
    const recentMs = Math.max(RECENT_MS, at - first.at);
    return { recentPerMs: calls / recentMs, recentMs };
  }
}
