// Joins the four controllers of one key. A call goes when all of them allow it. A failure is passed on like this:
//
//     the item's own fault, or chance   ->  nobody
//     the announced quota is used up    ->  Quota
//     pushback near the peak in flight  ->  Concurrency sets a cap, and Breaker stops for a moment
//     other pushback, refused probes    ->  Rate sets a pace, the cap is lifted, and Breaker stops
//     anything else                     ->  Breaker, which stops if many different items fail
//
// An item is one piece of work, and a call is one attempt at it. Pushback is a `refusal` or an `overload`, such as a
// 429 or a 503. During a stop nothing is sent but single calls, the probes. A cut is a new, lower cap or pace.
import type { ThrottleStatus, Verdict } from "../lane-types.js";
import { Blame, FAIR_TEST, type Finding } from "./blame.js";
import { Breaker, type Patience } from "./breaker.js";
import { Chance } from "./chance.js";
import { Concurrency } from "./concurrency.js";
import { Quota } from "./quota.js";
import { Rate } from "./rate.js";
import type { Attempt, Choice, Load } from "./types.js";

/**
 * The errors that are put down to chance until more is proven: a `share` of calls, and a `bunch` close together. The
 * first `calls` are allowed more, since the concurrency is doubling then and a real limit soon refuses many in a row.
 */
const REFUSALS = { share: 0.02, bunch: 1 };
const FIRST_REFUSALS = { share: 0.35, bunch: 1, calls: 400 };
const NO_ANSWERS = { share: 0.25, bunch: 6 };
/** An item that has no answer for this long, while others are answered, says nothing about load. */
const HANG_MS = 1000;
/** Nor does an item that has failed more often than this. */
const TELLING_FAILURES = 2;
/** After this many successes, even one refused item is waited for, since it may have been the one to fill a window. */
const TRUSTED_AFTER = 10;

/** Which items the probes after the first take, in turn. */
const PROBE_TURNS: Record<"untilFirstAttemptWorks" | "usual", readonly Choice[]> = {
  untilFirstAttemptWorks: ["most-tried", "last-untried"],
  usual: ["last-untried", "first-untried", "most-tried"],
};

const isPushback = ({ kind }: Verdict): boolean => kind === "refusal" || kind === "overload";

export class Governor {
  readonly concurrency: Concurrency;
  readonly rate = new Rate();
  readonly quota = new Quota();
  readonly breaker: Breaker;
  /** The end of the pause that `Retry-After` asked for. */
  retryAt = -Infinity;
  pushedBackAt = -Infinity;
  private readonly blame = new Blame();
  private readonly refusals = new Chance();
  private readonly noAnswers = new Chance();
  /** An item has been refused again, and only an untried one can show whose fault that is. */
  private needsUntried = false;
  /** Nothing has succeeded since a failure. Retries would use up their attempts before an outage was noticed. */
  private isFailing = false;

  constructor(
    options: Patience & { concurrency: number },
    private readonly load: Load,
  ) {
    this.concurrency = new Concurrency(options.concurrency);
    this.breaker = new Breaker(options);
  }

  /** The end of the pause that the server announced, by `Retry-After` or by its quota. */
  get pausedUntil(): number {
    return Math.max(this.retryAt, this.quota.emptyUntil);
  }

  /**
   * Which queued item goes next. Bad items tend to be neighbours, and some servers fail first attempts, so probes take
   * turns to test both.
   */
  get choice(): Choice {
    const { probes, isProbeNext } = this.breaker;
    const { hasRelented, isPushbackAboutItems, fewestFailures } = this.blame;
    if (isProbeNext) {
      // `fewestFailures` is 0 once any item has succeeded at its first attempt.
      const turns = fewestFailures ? PROBE_TURNS.untilFirstAttemptWorks : PROBE_TURNS.usual;
      return probes ? (turns[(probes - 1) % turns.length] as Choice) : "first-untried";
    }
    if (this.needsUntried || (this.isFailing && !fewestFailures)) return "first-untried";
    // Until it is known whether a refused item can ever succeed, the one that has failed most shows that soonest.
    return hasRelented || isPushbackAboutItems ? "next" : "most-tried";
  }

  /** When a call whose item has failed `failures` times may go, or Infinity if another has to end first. */
  opensAt(now: number, unrepeatable: boolean, failures: number): number {
    const { breaker, rate, load } = this;
    const at = Math.max(this.retryAt, this.quota.opensAt(now, load), breaker.opensAt);
    if (breaker.isOutage) return at;
    // Every few attempts an item waits longer than the pace asks, so that a refusal then cannot be the pace's fault.
    const extraGaps = (failures + 1) % FAIR_TEST.everyAttempt ? 0 : FAIR_TEST.gaps;
    return Math.max(at, rate.opensAt + extraGaps / rate.perMs, this.concurrency.opensAt(load, unrepeatable));
  }

  /** What holds calls back, other than the concurrency. */
  reason(now: number): ThrottleStatus["reason"] {
    if (this.retryAt > now) return "retry-after";
    if (this.quota.opensAt(now, this.load) > now) return "quota";
    if (this.breaker.isOutage) return "outage";
    return Math.max(this.breaker.opensAt, this.rate.opensAt) > now ? "rate" : undefined;
  }

  begin(now: number, attempt: Attempt): void {
    this.needsUntried &&= !!attempt.history && this.load.untried > 0;
    this.breaker.begin(now, attempt);
    if (this.breaker.isProbe(attempt)) this.rate.resume(now, this.concurrency.latencyMs);
    this.rate.begin(now, attempt.inFlightAtSend);
    this.concurrency.begin(now, attempt, this.load);
  }

  /** Returns true if the server is to blame, so that the attempt should not count against its item. */
  end(now: number, attempt: Attempt, verdict: Verdict | undefined): boolean {
    if (!verdict) this.breaker.dropped(now, attempt);
    else if (verdict.kind === "success") this.succeeded(now, attempt, verdict);
    else return this.failed(now, attempt, verdict);
    return false;
  }

  private succeeded(now: number, attempt: Attempt, verdict: Verdict): void {
    this.isFailing = false;
    if (!this.breaker.isStale(attempt)) this.rate.endStop();
    this.pause(now, verdict);
    this.quota.read(now, attempt, verdict.quota);
    this.blame.succeeded(attempt);
    this.breaker.succeeded(attempt);
    this.concurrency.succeeded(now, attempt, this.load);
  }

  private failed(now: number, attempt: Attempt, verdict: Verdict): boolean {
    const { breaker, quota } = this;
    const isQuotaSpent = isPushback(verdict) && quota.explains(verdict.quota);
    const isUnexplained = isPushback(verdict) && !isQuotaSpent;
    const finding = this.blame.failed(attempt, isUnexplained, breaker.isProbe(attempt));
    if (isQuotaSpent) quota.exceeded(attempt);
    if (verdict.quota && !isUnexplained) quota.read(now, attempt, verdict.quota);
    if (isPushback(verdict)) this.rate.refused();
    if (finding.areCutsMistaken) this.undoCuts();
    this.needsUntried ||= isUnexplained && (finding.fault === "doubtful" || finding.fault === "item");

    const isLoad = isUnexplained && !finding.areCutsMistaken && this.isLoad(attempt, verdict, finding);
    breaker.failed(now, verdict.kind, finding.isNewItem, isLoad || isQuotaSpent ? this.pause(now, verdict) : 0);
    if (isLoad) this.pushedBack(now, attempt, verdict);
    else if (!isUnexplained || finding.areCutsMistaken) this.failedOtherwise(now, attempt, verdict, finding);
    // Once the breaker has given up, attempts count. Otherwise an item that is in its backoff each time that the queue
    // is turned away would never end.
    if (now < breaker.givenUpUntil) return false;
    return breaker.isOutage || isQuotaSpent || (isUnexplained && this.isExcused(verdict, finding));
  }

  /** Whether pushback says that the load is too high. */
  private isLoad(attempt: Attempt, { kind, retryAfterMs }: Verdict, { fault }: Finding): boolean {
    if (this.breaker.isProbe(attempt)) return true;
    // An item that is refused again is evidence only if there is no untried one to ask instead.
    if (fault !== "server" && (fault !== "doubtful" || this.load.untried)) return false;
    // Chance explains a rare refusal. One that costs a pause or a write is acted on, unless chance has been proven.
    const isFirst = attempt.serial < FIRST_REFUSALS.calls && this.pushedBackAt === -Infinity;
    const isCostly = !!retryAfterMs || (attempt.unrepeatable && kind === "overload");
    const isChance = this.refusals.absorb(attempt.serial, isFirst ? FIRST_REFUSALS : REFUSALS);
    return !isChance || (isCostly && !this.refusals.isProven);
  }

  /** Whether pushback that no quota explains is free, and does not use up one of its item's attempts. */
  private isExcused({ kind }: Verdict, { fault, isStrike }: Finding): boolean {
    const { blame, load } = this;
    if (fault === "expected") return false;
    // Between strikes nothing has got through, so the server may be shut. With nothing else to send, no one can tell.
    if (fault === "item") return !isStrike && load.untried > 0;
    const isTrusted = blame.successes > (blame.hasRelented || load.queued ? 0 : TRUSTED_AFTER);
    // It is free if many items are at stake, if a server that has worked states a limit, or if the calls in flight
    // may have caused it.
    return this.breaker.isCrowded(load) || (kind === "refusal" && isTrusted) || (fault === "server" && !!load.inFlight);
  }

  /** Takes pushback that is about load, and decides whether it has met a cap or a rate. */
  private pushedBack(now: number, attempt: Attempt, verdict: Verdict): void {
    const { breaker, concurrency, rate, refusals, load } = this;
    const pauseMs = verdict.retryAfterMs ?? 0;
    const isProbe = breaker.isProbe(attempt);
    // The calls in flight that the pace or the limit now allows, whichever is fewer.
    const level = Math.min(rate.perMs * (concurrency.latencyMs || 1), concurrency.limit);
    // With no pace yet, it is a rate if it asks for a pause, since finding out would cost another, or if a second
    // probe is refused. With a pace, any refused probe means a rate.
    const mayBeCap = rate.perMs === Infinity ? !pauseMs && !(isProbe && breaker.probes) : !isProbe;
    this.pushedBackAt = now;
    // In turn: it was sent before the last stop; the cuts have not helped; it is a cap; it is a rate.
    if (breaker.isStale(attempt)) concurrency.cutByOne();
    else if (!isProbe && !rate.isGuess && refusals.cut(attempt.serial, level, rate.isPacing)) this.undoCuts();
    else if (mayBeCap && concurrency.explains(attempt, rate.isPacing, pauseMs)) {
      const losesRow = attempt.unrepeatable && verdict.kind === "overload";
      if (!isProbe) concurrency.cut(attempt, load, pauseMs ? 1 : refusals.depth, losesRow, pauseMs);
      rate.endStop();
      breaker.stop(now, attempt, verdict.kind, load, now - attempt.sentAt);
    } else {
      concurrency.liftCap();
      rate.pushedBack(isProbe, verdict.kind === "refusal" && !pauseMs);
      breaker.stop(now, attempt, verdict.kind, load, rate.firstProbeMs);
    }
  }

  /** Takes a failure that is not pushback. Frequent resets and timeouts set a cap, unless they are an outage. */
  private failedOtherwise(now: number, attempt: Attempt, { kind }: Verdict, { fault, isNewItem }: Finding): void {
    const { breaker, concurrency, load } = this;
    const isProbe = breaker.isProbe(attempt);
    this.isFailing ||= fault === "server";
    const hangsAlone = !isNewItem && now - attempt.sentAt > HANG_MS;
    const keepsFailing = (attempt.history?.failures ?? 0) > TELLING_FAILURES;
    if (kind === "no-answer" && fault === "server" && !hangsAlone && (isProbe || !keepsFailing)) {
      if (isProbe) concurrency.liftCap();
      else if (!this.noAnswers.absorb(load.lastSerial, NO_ANSWERS)) concurrency.cut(attempt, load);
    }
    // A failed probe prolongs an outage. Otherwise one begins when this item makes enough different ones that fail.
    if (isProbe ? breaker.isOutage : isNewItem && !breaker.isStale(attempt) && breaker.isTripped(load)) {
      breaker.stop(now, attempt, kind === "no-answer" ? kind : "failure", load);
    }
  }

  private undoCuts(): void {
    this.concurrency.liftCap();
    this.rate.forget();
  }

  /** Returns how much longer the pause has become. A later, shorter one never shortens it. */
  private pause(now: number, { retryAfterMs }: Verdict): number {
    if (!retryAfterMs) return 0;
    const from = Math.max(now, this.retryAt);
    this.retryAt = Math.max(from, now + retryAfterMs);
    return this.retryAt - from;
  }
}
