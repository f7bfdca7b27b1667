// How many calls may be in flight:
//
//     limit = min(knee of the latency curve, cap)
//
// Pushback with about as many in flight as the server has ever accepted sets the cap to those that it let in. The cap
// is tested again after a number of successes that doubles with each failed test. New slots open one at a time, spread
// over a round trip, so that only a few calls meet a limit together, and a rate limit is not mistaken for a cap.
import { Knee } from "./knee.js";
import type { Attempt, Load } from "./types.js";

/** The slots that are open at first. A refused call can lose an unrepeatable item, so those start with fewer. */
const START = { repeatable: 8, unrepeatable: 5 };
/** Pushback comes quickly, so a silence at the start means slow calls, and more slots open without an answer. */
const SILENCE = { ms: 400, limit: 64, gapMs: 25 };
/**
 * Pushback with under `NEAR_PEAK` of the peak in flight is taken for a rate if it asks for a pause, or if no more than
 * `FEW_IN_FLIGHT` are in flight, where a cap would be too coarse a control.
 */
const NEAR_PEAK = 0.7;
const FEW_IN_FLIGHT = 6;
/** Successes at the cap before it is tested. A test that can lose a row, or costs a pause, is far rarer. */
const RETEST = { first: 30, last: 600, costlyFactor: 12 };
/** New slots in each round trip, for each open one. */
const OPENING = 1.2;
/** The slots that open within a round trip of a limit are refused, so they are at most a small share of the job. */
const AT_RISK = { repeatable: { share: 0.02, least: 8 }, unrepeatable: { share: 0.007, least: 1 } };
/** Timers are coarse, so this much lost time is made up. */
const CATCH_UP_MS = 2;

export class Concurrency {
  cap = Infinity;
  private readonly knee = new Knee(START.repeatable);
  /** The most calls that the server has accepted at once. */
  private peak = 0;
  /** The slots that may be used now. It rises toward `limit`, one at a time. */
  private openSlots = 0;
  private openedAt = 0;
  private levelBeforeCuts = 0;
  private successesUntilRetest = 0;
  private retestAfter = 0;
  /** Raises of the cap since it was last cut. Each is twice the last. */
  private raises = 0;

  constructor(private readonly ceiling: number) {}

  get limit(): number {
    return Math.min(this.knee.level, this.cap, this.ceiling);
  }

  /** The latest typical latency, or 0 before the first answer. */
  get latencyMs(): number {
    return this.knee.latencyMs;
  }

  /** When another call may go, or Infinity if one has to end first. */
  opensAt(load: Load, unrepeatable: boolean): number {
    if (load.inFlight >= this.limit) {
      const isSilent = load.inFlight === load.lastSerial && !unrepeatable && load.inFlight < SILENCE.limit;
      return isSilent ? this.openedAt + SILENCE.ms : Infinity;
    }
    return load.inFlight < Math.max(this.openSlots, 1) ? -Infinity : this.openedAt + this.slotGapMs(load, unrepeatable);
  }

  begin(now: number, { serial, inFlightAtSend, unrepeatable }: Attempt, load: Load): void {
    if (inFlightAtSend <= this.openSlots) return;
    if (serial === 1) {
      this.openSlots = unrepeatable ? START.unrepeatable : START.repeatable;
      this.openedAt = now;
    } else if (inFlightAtSend > this.knee.level) {
      // Only the silence at the start lets a call past the level.
      this.knee.restart(++this.openSlots, true);
      this.openedAt += SILENCE.gapMs;
    } else {
      this.openedAt = Math.max(this.openedAt + this.slotGapMs(load, unrepeatable), now - CATCH_UP_MS);
      this.openSlots = inFlightAtSend;
    }
  }

  succeeded(now: number, attempt: Attempt, load: Load): void {
    // Calls that were refused beside this one have left by now.
    this.peak = Math.max(this.peak, Math.min(attempt.inFlightAtSend, load.inFlight + 1));
    if (attempt.inFlightAtSend >= this.cap && --this.successesUntilRetest <= 0) this.raiseCap(now);
    this.knee.add(now - attempt.sentAt, attempt, Math.min(this.cap, this.ceiling));
    this.openSlots = Math.min(this.openSlots, this.limit);
  }

  /** Whether a cap would explain this pushback. A call that the pace held back has to have passed the peak. */
  explains({ inFlightAtSend }: Attempt, isPaced: boolean, pauseMs: number): boolean {
    if (isPaced) return inFlightAtSend > Math.max(1, this.peak);
    if (inFlightAtSend > FEW_IN_FLIGHT) return !pauseMs || inFlightAtSend > NEAR_PEAK * this.peak;
    // Pushback under a cap that has not been raised since it was set shows that the cap was not the cure.
    const hasCapFailed = this.cap < Infinity && !this.raises;
    return !hasCapFailed && inFlightAtSend > Math.max(1, NEAR_PEAK * this.peak);
  }

  /** Sets the cap to `share` of the calls that were in flight beside the refused one. */
  cut({ inFlightAtSend }: Attempt, load: Load, share = 1, losesRow = false, pauseMs = 0): void {
    if (this.cap === Infinity) this.levelBeforeCuts = this.knee.held;
    this.retestAfter = Math.min(Math.max((this.raises ? 2 : 1) * this.retestAfter, RETEST.first), RETEST.last);
    // The calls that the pause costs. The test is put off in proportion.
    const callsLost = (pauseMs * inFlightAtSend) / (this.latencyMs || Infinity);
    this.successesUntilRetest = this.retestAfter * Math.max(losesRow ? RETEST.costlyFactor : 1, callsLost / 2);
    this.raises = 0;
    this.setCap(Math.floor(share * Math.max(inFlightAtSend - 1, load.inFlight)));
  }

  /** Another call from before the cut was refused, so the server had let in one fewer. */
  cutByOne(): void {
    if (this.cap < Infinity && !this.raises) this.setCap(this.cap - 1);
  }

  /** The errors had another cause. */
  liftCap(): void {
    if (this.cap === Infinity) return;
    this.cap = Infinity;
    this.retestAfter = 0;
    this.openSlots = Math.min(this.openSlots, START.unrepeatable);
    this.knee.restart(Math.max(this.levelBeforeCuts, this.knee.held), true);
  }

  private setCap(cap: number): void {
    this.cap = this.openSlots = Math.max(1, cap);
    this.knee.restart(this.cap, false);
  }

  private raiseCap(now: number): void {
    // Two raises in a row have held, so the old cap is gone.
    if (this.raises >= 2) this.retestAfter = 0;
    this.cap += 2 ** this.raises++;
    this.successesUntilRetest = this.cap;
    this.openedAt = now;
    this.knee.restart(Math.min(this.cap, this.ceiling), false);
  }

  private slotGapMs({ lastSerial, queued }: Load, unrepeatable: boolean): number {
    const { share, least } = unrepeatable ? AT_RISK.unrepeatable : AT_RISK.repeatable;
    const affordable = Math.max(least, share * (lastSerial + queued));
    return (this.latencyMs || SILENCE.ms) / Math.min(OPENING * this.openSlots, affordable);
  }
}
