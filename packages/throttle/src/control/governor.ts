import type { ThrottleStatus, Verdict } from "../lane-types.js";
import { Allowance } from "./allowance.js";
import type { Attempt, Choice, Load } from "./attempt.js";
import { Concurrency } from "./concurrency.js";
import { Outage } from "./outage.js";
import { Pace } from "./pace.js";
import { WarmUp } from "./warm-up.js";

/** An item refused more often than this, while others succeed, is refused for its own sake. */
const FREE_SNUBS = 2;

/** Decides when the next call of one key may go, by asking each controller. None of them has a queue or a clock. */
export class Governor {
  /** Why `opensAt` last said to wait. */
  reason: ThrottleStatus["reason"] = undefined;
  readonly outage: Outage;
  private readonly concurrency: Concurrency;
  private readonly pace = new Pace();
  private readonly allowance = new Allowance();
  private readonly warmUp = new WarmUp();
  private retryAt = -Infinity;
  /** The serial of the latest call to have succeeded. */
  private lastSuccess = 0;
  /** An item has been refused twice, and only another item can show whether that is its own fault. */
  private refusedAgain = false;
  private sentRetry = false;

  constructor(
    private readonly options: { concurrency: number; giveUpAfterMs: number; adaptive: boolean },
    private readonly load: Load,
  ) {
    this.concurrency = new Concurrency(options.concurrency);
    this.outage = new Outage(options.giveUpAfterMs);
  }

  get limit(): number {
    if (!this.options.adaptive) return this.options.concurrency;
    return this.outage.on ? 1 : this.concurrency.limit;
  }

  /** Which call should go next. While nothing works, new items and much-tried ones take turns, as either may be the cure. */
  get choice(): Choice {
    const { lastChances } = this.outage;
    if (lastChances) return lastChances % 2 ? "nearest" : "farthest";
    if (this.refusedAgain) return "farthest";
    if (this.outage.suspect) return this.sentRetry ? "farthest" : "most-tried";
    return this.lastSuccess ? "next" : "most-tried";
  }

  get rate(): number {
    return this.pace.perMs * 1000;
  }

  /** The end of the pause that the server announced, by `Retry-After` or by its quota. */
  get pausedUntil(): number {
    return Math.max(this.retryAt, this.allowance.emptyUntil);
  }

  /** When the next call may go: `now` or earlier for at once, Infinity if a call has to end first. */
  opensAt(now: number, unrepeatable: boolean): number {
    const { load, outage, options } = this;
    if (this.retryAt > now) return this.because("retry-after", this.retryAt);
    if (load.inFlight >= options.concurrency) return this.because(outage.on ? "outage" : "concurrency", Infinity);
    if (!options.adaptive) return now;
    const quotaAt = this.allowance.opensAt(now, load);
    if (quotaAt > now) return this.because("quota", quotaAt);
    if (outage.on) return this.because("outage", outage.opensAt);
    const rateAt = Math.max(this.pace.nextAt, load.queued > load.fresh ? now : this.warmUp.opensAt);
    if (rateAt > now) return this.because("rate", rateAt);
    return this.because("concurrency", this.concurrency.opensAt(now, load, unrepeatable));
  }

  begin(now: number, attempt: Attempt): void {
    this.sentRetry = !!attempt.history && !(this.sentRetry && !this.load.fresh);
    if (!attempt.history || !this.load.fresh) this.refusedAgain = false;
    if (!attempt.history) this.warmUp.beginFresh(now);
    this.outage.begin(now, attempt);
    this.allowance.begin(now, this.load);
    this.pace.begin(now, attempt, this.load);
  }

  sent(now: number): void {
    this.pace.sent(now);
  }

  /** Returns true if the attempt should not count against its item. */
  end(now: number, attempt: Attempt, verdict: Verdict | undefined): boolean {
    if (!this.options.adaptive) return false;
    const announced = this.allowance.ended(now, attempt, verdict);
    if (!verdict) this.outage.dropped(now, attempt);
    else if (verdict.kind === "success") this.succeeded(now, attempt, verdict);
    else return this.failed(now, attempt, verdict, announced);
    return false;
  }

  private succeeded(now: number, attempt: Attempt, verdict: Verdict): void {
    if (this.warmUp.succeeded(attempt.history?.failures ?? 0)) this.startOver();
    this.lastSuccess = Math.max(this.lastSuccess, attempt.serial);
    if (!attempt.history) this.pace.doubts.earn();
    this.pause(now, verdict);
    if (this.outage.succeeded(attempt)) {
      this.concurrency.recover(this.load);
      this.pace.recover();
    }
    this.concurrency.succeeded(now, attempt, this.load);
  }

  private failed(now: number, attempt: Attempt, verdict: Verdict, announced: boolean): boolean {
    const { load, outage } = this;
    const { kind } = verdict;
    const before = attempt.history ?? { failures: 0, snubs: 0, serial: 0 };
    if (this.warmUp.explains(before.failures) && !outage.on) {
      this.pause(now, verdict);
      outage.passOver(attempt);
      attempt.history = { ...before, failures: before.failures + 1, warming: true, serial: attempt.serial };
      return false;
    }
    const othersSucceed = this.lastSuccess > before.serial;
    const snubs = before.snubs + (kind === "refusal" && othersSucceed && !announced ? 1 : 0);
    const ownFault = kind === "refusal" && snubs > FREE_SNUBS;
    const probed = outage.isProbe(attempt);
    outage.failed(now, attempt, verdict, load, ownFault ? 0 : this.pause(now, verdict));
    attempt.history = { failures: before.failures + 1, snubs, serial: attempt.serial };

    const crowded = outage.crowded(load);
    // A few items that have never got through are not worth holding back: each should just use up its attempts.
    if (!crowded && !this.lastSuccess && !load.inFlight && before.failures > 1) {
      this.startOver();
      return false;
    }
    if (kind !== "refusal") {
      const telling = kind !== "failure" && before.failures < 2 && !probed;
      if (telling) this.concurrency.failed(attempt, kind === "no-answer", load);
      return outage.on && !outage.gaveUp;
    }
    const testable = before.failures > 0 && load.fresh > 0;
    const { doubts, stopped } = this.pace;
    doubts.refused(attempt.history);
    const doubtful = othersSucceed || snubs > 1 || (doubts.picky && !stopped);
    const suspect = ownFault || (testable && doubtful && doubts.spend());
    this.refusedAgain ||= testable;
    if (suspect || announced || outage.on) this.pace.discount(attempt);
    else this.pace.refused(now, attempt, verdict.retryAfterMs ?? 0, crowded);
    return !ownFault && !outage.gaveUp && (crowded || (othersSucceed && load.inFlight + load.queued > 0));
  }

  private startOver(): void {
    this.concurrency.recover(this.load);
    this.pace.forget();
  }

  /** Returns how much longer the pause has become. */
  private pause(now: number, { retryAfterMs }: Verdict): number {
    if (!retryAfterMs) return 0;
    const from = Math.max(now, this.retryAt);
    this.retryAt = Math.max(from, now + retryAfterMs);
    return this.retryAt - from;
  }

  private because(reason: ThrottleStatus["reason"], at: number): number {
    this.reason = reason;
    return at;
  }
}
