// Joins the four controllers of one key. A call goes when all of them allow it. A failure is passed on like this:
//
//     the item's own fault, or chance   ->  nobody
//     the announced quota is used up    ->  Quota
//     pushback near the peak in flight  ->  Concurrency sets a cap, and Breaker stops for a moment
//     other pushback, a refused probe   ->  Rate sets a pace, the cap is lifted, and Breaker stops
//     anything else                     ->  Breaker, which stops if many different items fail
import type { ThrottleStatus, Verdict } from "../lane-types.js";
import { Blame } from "./blame.js";
import { Breaker } from "./breaker.js";
import { Chance } from "./chance.js";
import { Concurrency } from "./concurrency.js";
import { Quota } from "./quota.js";
import { Rate } from "./rate.js";
import type { Attempt, History, Load } from "./types.js";

/** Until more is learned, a lone refusal among 50 calls is let pass. Resets and timeouts are usually chance. */
const REFUSALS = { share: 0.02, bunch: 1 };
const NO_ANSWERS = { share: 0.4, bunch: 6 };
/** After this many successes, even one refused item is waited for, since it may have been the one to fill a window. */
const TRUSTED_AFTER = 10;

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

  constructor(
    ceiling: number,
    giveUpAfterMs: number | undefined,
    private readonly load: Load,
  ) {
    this.concurrency = new Concurrency(ceiling);
    this.breaker = new Breaker(giveUpAfterMs);
  }

  /** The end of the pause that the server announced, by `Retry-After` or by its quota. */
  get pausedUntil(): number {
    return Math.max(this.retryAt, this.quota.emptyUntil);
  }

  /** When the next call may go, or Infinity if a call has to end first. */
  opensAt(now: number, unrepeatable: boolean): number {
    const { breaker, load } = this;
    const at = Math.max(this.retryAt, this.quota.opensAt(now, load), breaker.opensAt);
    return breaker.isOutage ? at : Math.max(at, this.rate.opensAt, this.concurrency.opensAt(load, unrepeatable));
  }

  /** What holds calls back, other than the concurrency. */
  reason(now: number): ThrottleStatus["reason"] {
    if (this.retryAt > now) return "retry-after";
    if (this.quota.opensAt(now, this.load) > now) return "quota";
    if (this.breaker.isOutage) return "outage";
    return Math.max(this.breaker.opensAt, this.rate.opensAt) > now ? "rate" : undefined;
  }

  begin(now: number, attempt: Attempt): void {
    this.breaker.begin(now, attempt);
    if (this.breaker.isProbe(attempt)) this.rate.resume(now, this.depth);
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
    if (!this.breaker.isStale(attempt)) this.rate.endStop();
    this.pause(now, verdict);
    this.quota.read(now, attempt, verdict.quota);
    this.blame.succeeded(attempt, this.load.lastSerial);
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
    const history = blame.failed(attempt, isPushback && !isQuotaSpent, isProbe);
    attempt.history = history;
    if (isQuotaSpent) quota.exceeded(attempt);
    if (verdict.quota && (isQuotaSpent || !isPushback)) quota.read(now, attempt, verdict.quota);
    if (kind !== "failure") this.rate.refused();

    const areCutsMistaken = blame.isPushbackAboutItems || (isExpected && blame.isCold);
    if (areCutsMistaken) this.undoCuts();
    const isOwnFault = areCutsMistaken || isExpected || (blame.isBad(history) && !isProbe);
    const isLoad = !isOwnFault && !isQuotaSpent && this.isLoad(attempt, verdict, history);
    const pausedMs = isLoad || isQuotaSpent || (isProbe && isPushback) ? this.pause(now, verdict) : 0;
    breaker.failed(now, kind, isNewEvidence, pausedMs);
    if (isLoad) this.pushedBack(now, attempt, verdict);
    else if (isProbe && breaker.isOutage) breaker.stop(now, attempt, verdict, load);
    else if (isNewEvidence && !breaker.isStale(attempt) && breaker.isTripped(load)) {
      breaker.stop(now, attempt, { kind: "failure" }, load);
    }

    if (breaker.givenUpUntil > now) return false;
    if (breaker.isOutage) return true;
    const mayHaveFilledWindow = kind === "refusal" && !history.overtaken && blame.successes > TRUSTED_AFTER;
    const isAmongOthers = breaker.isCrowded(load) || isQuotaSpent || (history.failures === 1 && load.inFlight > 0);
    return isPushback && !isOwnFault && (isAmongOthers || mayHaveFilledWindow);
  }

  /** Whether a failure that is not its item's fault says that the load is too high. */
  private isLoad(attempt: Attempt, { kind, retryAfterMs }: Verdict, { overtaken }: History): boolean {
    if (kind === "failure") return false;
    if (this.breaker.isProbe(attempt)) return true;
    if (kind === "no-answer") return !overtaken && !this.noAnswers.absorb(attempt.serial);
    const isCostly = !!retryAfterMs || (attempt.unrepeatable && kind === "overload");
    return !this.refusals.absorb(attempt.serial) || (isCostly && !this.refusals.isProven);
  }

  private pushedBack(now: number, attempt: Attempt, verdict: Verdict): void {
    const { breaker, concurrency, rate, load } = this;
    const isAnnounced = !!verdict.retryAfterMs;
    const isProbe = breaker.isProbe(attempt);
    this.pushedBackAt = now;
    if (breaker.isStale(attempt)) return concurrency.cutByOne();
    if (!isProbe) {
      const chance = verdict.kind === "no-answer" ? this.noAnswers : this.refusals;
      const isFruitless = rate.isPacing ? !rate.hasClimbed : concurrency.isJustCut;
      if (chance.cut(attempt.serial, isFruitless)) return this.undoCuts();
      this.depth = chance.depth;
      rate.endStop();
    }
    // Finding out which limit it is would cost a second pause, so the first one is taken for a rate.
    const mayBeCap = !isProbe && !(isAnnounced && rate.perMs === Infinity);
    if (mayBeCap && concurrency.explains(attempt, rate.isPacing)) {
      concurrency.cut(attempt, load, this.depth, isAnnounced || (attempt.unrepeatable && verdict.kind !== "refusal"));
      breaker.stop(now, attempt, verdict, load, now - attempt.sentAt);
    } else {
      concurrency.liftCap();
      rate.pushedBack(isProbe, isAnnounced);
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
