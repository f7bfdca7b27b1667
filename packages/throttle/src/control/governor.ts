// Joins the four controllers of one key. A call goes when all of them allow it. A failure is passed on like this:
//
//     the item's own fault, or chance   ->  nobody
//     the announced quota is used up    ->  Quota
//     pushback near the peak in flight  ->  Concurrency sets a cap, and Breaker stops for a moment
//     other pushback, a refused probe   ->  Rate sets a pace, the cap is lifted, and Breaker stops
//     anything else                     ->  Breaker, which stops if many different items fail
import type { ThrottleStatus, Verdict } from "../lane-types.js";
import { Blame } from "./blame.js";
import { Breaker, type Patience } from "./breaker.js";
import { Chance } from "./chance.js";
import { Concurrency } from "./concurrency.js";
import { Quota } from "./quota.js";
import { Rate } from "./rate.js";
import type { Attempt, Choice, History, Load } from "./types.js";

/** Until more is learned, a lone refusal among 50 calls is let pass. Resets and timeouts are usually chance. */
const REFUSALS = { share: 0.02, bunch: 1 };
const NO_ANSWERS = { share: 0.4, bunch: 6 };
/** After this many successes, even one refused item is waited for, since it may have been the one to fill a window. */
const TRUSTED_AFTER = 10;
/** Some attempts of an item wait extra gaps of the pace, so that a pace that is too high cannot always hit the same item. */
const FAIR_TEST = { every: 3, gaps: 3 };

export class Governor {
  readonly concurrency: Concurrency;
  readonly rate = new Rate();
  readonly quota = new Quota();
  readonly breaker: Breaker;
  /** The end of the pause that `Retry-After` asked for. */
  retryAt = -Infinity;
  pushedBackAt = -Infinity;
  private readonly blame = new Blame();
  private readonly refusals = new Chance(REFUSALS.share, REFUSALS.bunch);
  private readonly noAnswers = new Chance(NO_ANSWERS.share, NO_ANSWERS.bunch);
  private depth = 1;
  /** Only an untried item can show whether that refusal was the item's fault. */
  private wasRepeatRefused = false;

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

  /** Bad items tend to be neighbours, and some servers fail every first attempt, so the pick can test either. */
  get choice(): Choice {
    const { breaker, blame } = this;
    const { probes } = breaker;
    if (!breaker.isProbeNext) {
      if (this.wasRepeatRefused) return "first-untried";
      return blame.hasRelented || blame.areCutsMistaken ? "next" : "most-tried";
    }
    if (probes % 2) return blame.fewestFailures ? "most-tried" : "last-untried";
    return blame.fewestFailures && probes ? "last-untried" : "first-untried";
  }

  /** When the next call may go, or Infinity if a call has to end first. */
  opensAt(now: number, unrepeatable: boolean, failures: number): number {
    const { breaker, rate, load } = this;
    const at = Math.max(this.retryAt, this.quota.opensAt(now, load), breaker.opensAt);
    if (breaker.isOutage) return at;
    const extraGaps = failures % FAIR_TEST.every === FAIR_TEST.every - 1 ? FAIR_TEST.gaps : 0;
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
    this.wasRepeatRefused &&= !!attempt.history && this.load.untried > 0;
    this.breaker.begin(now, attempt);
    if (this.breaker.isProbe(attempt)) this.rate.resume(now, this.depth);
    this.rate.begin(now, attempt.inFlightAtSend);
    if (attempt.inFlightAtSend === 1 && this.breaker.isProbe(attempt) && this.concurrency.cap < Infinity)
      this.concurrency.closeSlots();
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
    if (!this.breaker.isStale(attempt)) this.rate.endStop();
    this.pause(now, verdict);
    this.quota.read(now, attempt, verdict.quota);
    this.blame.succeeded(attempt);
    this.breaker.succeeded(attempt);
    this.concurrency.succeeded(now, attempt, this.load);
  }

  private failed(now: number, attempt: Attempt, verdict: Verdict): boolean {
    const { blame, breaker, quota, load } = this;
    const { kind } = verdict;
    const isPushback = kind === "refusal" || kind === "overload";
    const isProbe = breaker.isProbe(attempt);
    const isExpected = blame.isExpected(attempt) && !isProbe;
    const isNewEvidence = blame.isNewEvidence(attempt) && !isExpected;
    const isQuotaSpent = isPushback && quota.explains(verdict.quota);
    const isRepeat = isPushback && !!attempt.history?.pushedBack;
    const strikesBefore = attempt.history?.strikes ?? 0;
    const history = blame.failed(attempt, isPushback && !isQuotaSpent, isProbe);
    attempt.history = history;
    if (isQuotaSpent) quota.exceeded(attempt);
    if (verdict.quota && (isQuotaSpent || !isPushback)) quota.read(now, attempt, verdict.quota);
    if (kind !== "failure") this.rate.refused();

    const areCutsMistaken = blame.areCutsMistaken || (isExpected && blame.isCold);
    if (areCutsMistaken) this.undoCuts();
    const isOwnFault = areCutsMistaken || isExpected || blame.isBad(history);
    const isDoubtful = isRepeat && load.untried > 0;
    this.wasRepeatRefused ||= isDoubtful && !areCutsMistaken;
    const isLoad =
      !areCutsMistaken &&
      !isQuotaSpent &&
      (isProbe ? kind !== "failure" : !isOwnFault && !isDoubtful && this.isLoad(attempt, verdict, history));
    const pausedMs = isLoad || isQuotaSpent || (isProbe && isPushback) ? this.pause(now, verdict) : 0;
    breaker.failed(now, kind, isNewEvidence, pausedMs);
    if (isLoad) this.pushedBack(now, attempt, verdict);
    else if (isProbe && breaker.isOutage) breaker.stop(now, attempt, verdict, load);
    else if (isNewEvidence && !breaker.isStale(attempt) && breaker.isTripped(load)) {
      breaker.stop(now, attempt, { kind: "failure" }, load);
    }

    if (breaker.givenUpUntil > now) return false;
    if (breaker.isOutage) return true;
    const mayHaveFilledWindow =
      kind === "refusal" && blame.successes > (blame.hasRelented || load.queued ? 0 : TRUSTED_AFTER);
    const isAmongOthers = breaker.isCrowded(load) || isQuotaSpent || (history.failures === 1 && load.inFlight > 0);
    if (!isPushback || isExpected) return false;
    // Between strikes nothing has got through, so the server may be shut. With nothing else to send, no one can tell.
    if (isOwnFault) return history.strikes === strikesBefore && load.untried > 0;
    return isAmongOthers || mayHaveFilledWindow;
  }

  /** Whether a failure that is not its item's fault says that the load is too high. */
  private isLoad(attempt: Attempt, { kind, retryAfterMs }: Verdict, { overtaken }: History): boolean {
    if (kind === "failure") return false;
    if (kind === "no-answer") return !overtaken && !this.noAnswers.absorb(attempt.serial);
    const isCostly = !!retryAfterMs || (attempt.unrepeatable && kind === "overload");
    return (
      !this.refusals.absorb(attempt.serial, attempt.serial < 400 && this.pushedBackAt === -Infinity) ||
      (isCostly && !this.refusals.isProven)
    );
  }

  private pushedBack(now: number, attempt: Attempt, verdict: Verdict): void {
    const { breaker, concurrency, rate, load } = this;
    const isAnnounced = !!verdict.retryAfterMs;
    const isProbe = breaker.isProbe(attempt);
    this.pushedBackAt = now;
    if (breaker.isStale(attempt)) {
      concurrency.cutByOne();
      return;
    }
    if (!isProbe) {
      const chance = verdict.kind === "no-answer" ? this.noAnswers : this.refusals;
      const level = Math.min(rate.perMs * (concurrency.latencyMs || 1), concurrency.limit);
      // A guess is not yet a cut: it is as likely to be too high.
      if (!rate.isGuess && chance.cut(attempt.serial, level)) {
        this.undoCuts();
        return;
      }
      this.depth = chance.depth;
      rate.endStop();
    }
    // Finding out which limit it is would cost a second pause, so the first one is taken for a rate.
    const mayBeCap =
      (!isProbe || (!breaker.probes && rate.perMs === Infinity)) && !(isAnnounced && rate.perMs === Infinity);
    if (mayBeCap && concurrency.explains(attempt, rate.isPacing, isAnnounced)) {
      if (!isProbe)
        concurrency.cut(attempt, load, this.depth, isAnnounced || (attempt.unrepeatable && verdict.kind !== "refusal"));
      breaker.stop(now, attempt, verdict, load, now - attempt.sentAt);
    } else {
      concurrency.liftCap();
      rate.pushedBack(isProbe, verdict.kind === "refusal" && !isAnnounced);
      breaker.stop(now, attempt, verdict, load, rate.firstProbeMs);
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
