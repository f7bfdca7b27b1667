// How many calls may go each second. There is no limit until pushback. From then on calls go evenly, just under the
// estimated rate, and the pace climbs as CUBIC's window does, in case the limit has risen:
//
//     pace = 0.95 * estimate * (1 + 0.1 * (t / T)^3)
//
// t is the time spent sending since the last stop. T grows with what that stop cost, and with how long the estimate has
// held. While the estimate is only a guess, the pace doubles each second instead.
import { type Estimate, estimate, type Stop } from "./estimate.js";
import { Run } from "./run.js";

const MARGIN = 0.95;
const SLOWEST_PER_MS = 1 / 60_000;
const CUBIC_SCALE = 0.1;
const DOUBLING_MS = 1000;
/** T is the longest of a fixed time, the time of some calls, and a multiple of the time that the last stop lost. */
const CLIMB = { leastMs: 700, callsPerRefusal: 10, perLostMs: 10, growthWhenHeld: 1.6, mostGrowth: 8 };
/** A late timer is made up for, by at most this long and this share of the server's burst. */
const CATCH_UP = { ms: 20, shareOfBurst: 0.25 };
/** After a rest this long the server's allowance is taken to be whole, and a new run begins. */
const REST_MS = 1000;
/** This many calls in a row that the pace did not hold back mean that there is no limit to keep to. */
const UNPACED_CALLS = 1000;

export class Rate {
  perMs = Infinity;
  /** When the next call may go. */
  opensAt = -Infinity;
  private estimate: Estimate | undefined = undefined;
  private run = new Run();
  private stop: Stop | undefined = undefined;
  private startPerMs = Infinity;
  private sendingMs = 0;
  private unpacedCalls = 0;

  /** Whether the pace, and not the concurrency, is what holds calls back. */
  get isPacing(): boolean {
    return !!this.estimate && this.unpacedCalls < 3;
  }

  get isGuess(): boolean {
    return !!this.estimate?.isGuess && this.isPacing;
  }

  /** The wait before the first probe. The server saves up its allowance meanwhile, so little is lost. */
  get firstProbeMs(): number | undefined {
    if (!this.estimate || this.estimate.isGuess) return undefined;
    const { burst, perMs, stopMs } = this.estimate;
    const { calls, ms } = this.run.whole;
    return Math.max(
      this.estimate.refusals > 1 ? 100 : 0,
      1 / perMs,
      Math.min(stopMs, burst.calls / perMs, calls / perMs - ms) / 2,
    );
  }

  begin(now: number, inFlightAtSend: number): void {
    const gapMs = 1 / this.perMs;
    if (inFlightAtSend === 1 && now - this.run.endedAt > REST_MS + 3 * gapMs && this.run.sent) this.run = new Run();
    this.run.add(now);
    if (!this.estimate) return;
    const catchUpMs = Math.min(CATCH_UP.ms, CATCH_UP.shareOfBurst * (this.estimate.burst.calls - 1) * gapMs);
    this.unpacedCalls = now - this.opensAt > catchUpMs + gapMs / 2 ? this.unpacedCalls + 1 : 0;
    this.opensAt = Math.max(this.opensAt, now - catchUpMs) + gapMs;
    this.sendingMs += this.estimate.isGuess ? gapMs : 1 / this.startPerMs;
    this.perMs = this.startPerMs * climb(this.estimate, this.sendingMs);
    if (this.unpacedCalls > UNPACED_CALLS) this.forget();
  }

  /** A call was not accepted, for whatever reason. */
  refused(): void {
    this.run.refused++;
  }

  /** Pushback has ended the run. If it was a probe that met it, the same stop goes on. */
  pushedBack(isProbe: boolean, isSilentLimit: boolean): void {
    this.opensAt = -Infinity;
    if (!isProbe || !this.stop)
      this.stop = { run: this.run, previous: this.estimate, refusedProbes: 0, isSilentLimit, paceAtStop: this.perMs };
    if (isProbe) this.stop.refusedProbes++;
  }

  /** The last stop is over, and a later probe has nothing to do with it. */
  endStop(): void {
    this.stop = undefined;
  }

  /** A probe is leaving. Should it be accepted, sending goes on at `share` of the usual pace. */
  resume(now: number, share: number): void {
    if (!this.stop) return;
    this.estimate = estimate(this.stop, now);
    this.perMs = this.startPerMs = Math.max(SLOWEST_PER_MS, MARGIN * share * this.estimate.perMs);
    this.opensAt = now;
    this.sendingMs = this.unpacedCalls = 0;
    this.run = new Run();
  }

  forget(): void {
    this.estimate = this.stop = undefined;
    this.perMs = this.startPerMs = Infinity;
    this.opensAt = -Infinity;
    this.run = new Run();
  }
}

function climb({ isGuess, perMs, burst, stopMs, timesHeld, refusals }: Estimate, sendingMs: number): number {
  if (isGuess) return 2 ** (sendingMs / Math.max(DOUBLING_MS, 4 / perMs));
  const lostMs = stopMs - burst.calls / perMs;
  const growth = Math.min(CLIMB.mostGrowth, CLIMB.growthWhenHeld ** timesHeld);
  const climbMs =
    growth *
    Math.max(
      CLIMB.leastMs,
      Math.min(8000, (CLIMB.callsPerRefusal * Math.min(4, refusals)) / perMs),
      CLIMB.perLostMs * lostMs,
    );
  return 1 + CUBIC_SCALE * (sendingMs / climbMs) ** 3;
}
