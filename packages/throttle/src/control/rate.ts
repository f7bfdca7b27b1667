// How many calls may go each second. There is no limit until pushback. From then on calls go evenly, just under the
// estimated rate, and the pace climbs as CUBIC's window does, in case the limit has risen:
//
//     pace = 0.95 * estimate * (1 + 0.1 * (t / T)^3)
//
// t is the time that the calls since the last stop would take at the starting pace. T grows with what that stop cost,
// and with how long the estimate has held. While the estimate is only a guess, the pace doubles each second instead.
//
// Pushback ends a run of calls and begins a stop, which lasts until a single call, a probe, is accepted. estimate.ts
// makes the estimate from both. The burst is what the server accepted before its first pushback.
import { type Estimate, estimate, LONG_STOP_MS, type Stop } from "./estimate.js";
import { Run } from "./run.js";

const MARGIN = 0.95;
const CUBIC_SCALE = 0.1;
const DOUBLING_MS = 1000;
/** A guess may be far too high, so the first probe after it waits this many gaps. */
const GUESS_PROBE_GAPS = 3;
const SLOWEST_PER_MS = 1 / 60_000;
/**
 * T is the longest of: `leastMs`; the time to send `calls` calls or `bursts` bursts, up to `reasonableMs` more than the
 * stop; and `perLostMs` times the sending time that the stop lost.
 */
const CLIMB = { leastMs: 1200, calls: 10, bursts: 1.5, reasonableMs: 4000, perLostMs: 10 };
/** Each climb that finds the same limit multiplies T by `growth`, up to `mostGrowth` in all. */
const WHEN_HELD = { growth: 1.6, mostGrowth: 8 };
/** A pause is rounded up to whole seconds, so at least this share of it is lost. */
const LEAST_LOST = 1 / 3;
/** A late timer is made up for, by at most this long and this share of the server's burst. */
const CATCH_UP = { ms: 20, shareOfBurst: 0.25 };
/** After a rest this long, and this many gaps, the server's allowance is taken to be whole and a new run begins. */
const REST = { ms: 1000, gaps: 3 };
/** After `idle` calls in a row that the pace did not hold back, it is not pacing. After `forgotten` it is dropped. */
const UNPACED = { idle: 3, forgotten: 200 };

export class Rate {
  perMs = Infinity;
  /** When the next call may go. */
  opensAt = -Infinity;
  private estimate: Estimate | undefined = undefined;
  private run = new Run();
  private stop: Stop | undefined = undefined;
  private startPerMs = Infinity;
  /** The t of the formula. */
  private sendingMs = 0;
  private unpacedCalls = 0;

  /** Whether the pace, and not the concurrency, is what holds calls back. */
  get isPacing(): boolean {
    return !!this.estimate && this.unpacedCalls < UNPACED.idle;
  }

  get isGuess(): boolean {
    return this.isPacing && !!this.estimate?.isGuess;
  }

  /** The wait before the first probe: half of what the run was ahead of the rate, which the server saves up anyway. */
  get firstProbeMs(): number | undefined {
    if (!this.estimate) return undefined;
    if (this.estimate.isGuess) return GUESS_PROBE_GAPS / this.perMs;
    const { burst, perMs, stopMs } = this.estimate;
    const { calls, ms } = this.run.whole;
    return Math.max(1 / perMs, Math.min(stopMs, burst.calls / perMs, calls / perMs - ms) / 2);
  }

  begin(now: number, inFlightAtSend: number): void {
    const { estimate } = this;
    const gapMs = 1 / this.perMs;
    if (inFlightAtSend === 1 && now - this.run.endedAt > REST.ms + REST.gaps * gapMs) this.run = new Run();
    this.run.add(now);
    if (!estimate) return;
    const catchUpMs = Math.min(CATCH_UP.ms, CATCH_UP.shareOfBurst * (estimate.burst.calls - 1) * gapMs);
    this.unpacedCalls = now - this.opensAt > catchUpMs + gapMs / 2 ? this.unpacedCalls + 1 : 0;
    this.opensAt = Math.max(this.opensAt, now - catchUpMs) + gapMs;
    this.sendingMs += estimate.isGuess ? Math.min(gapMs, DOUBLING_MS / 2) : 1 / this.startPerMs;
    this.perMs = this.startPerMs * climb(estimate, this.sendingMs);
    if (this.unpacedCalls > UNPACED.forgotten) this.forget();
  }

  /** A call was not accepted, whoever is to blame. */
  refused(): void {
    this.run.refused++;
  }

  /** Pushback has ended the run. If it was a probe that met it, the same stop goes on. */
  pushedBack(isProbe: boolean, isSilentLimit: boolean): void {
    if (!isProbe) this.stop = undefined;
    this.stop ??= { run: this.run, previous: this.estimate, pacePerMs: this.perMs, isSilentLimit, refusedProbes: 0 };
    if (isProbe) this.stop.refusedProbes++;
    this.opensAt = -Infinity;
  }

  /** The last stop is over, and a later probe has nothing to do with it. */
  endStop(): void {
    this.stop = undefined;
  }

  /** A probe is leaving. This sets the pace that will hold if it is accepted. */
  resume(now: number, latencyMs: number): void {
    if (this.stop) this.follow(estimate(this.stop, now, latencyMs), now);
  }

  /** Goes on from a pace that was learned elsewhere. */
  adopt(perMs: number): void {
    const burst = { calls: 2 + perMs * REST.ms, ms: 1 };
    this.estimate = { perMs, topPerMs: perMs, isGuess: false, burst, stopMs: 0, caution: 1, timesHeld: 0 };
    this.perMs = this.startPerMs = perMs;
    this.sendingMs = 0;
  }

  forget(): void {
    this.estimate = this.stop = undefined;
    this.perMs = this.startPerMs = Infinity;
    this.opensAt = -Infinity;
    this.run = new Run();
  }

  private follow(estimate: Estimate, opensAt: number): void {
    this.estimate = estimate;
    this.perMs = this.startPerMs = Math.max(SLOWEST_PER_MS, MARGIN * estimate.perMs);
    this.opensAt = opensAt;
    this.sendingMs = this.unpacedCalls = 0;
    this.run = new Run();
  }
}

function climb({ isGuess, perMs, topPerMs, burst, stopMs, timesHeld, caution }: Estimate, sendingMs: number): number {
  // After a long stop it may be a window, and doubling more slowly brackets its limit more closely.
  if (isGuess) return 2 ** (sendingMs / Math.sqrt(DOUBLING_MS * Math.max(DOUBLING_MS, stopMs)));
  // Calls are timed at the top rate, so that a client that others have squeezed climbs as soon as they do.
  const callsMs = Math.min(Math.max(CLIMB.calls, CLIMB.bursts * burst.calls) / topPerMs, CLIMB.reasonableMs + stopMs);
  const lostMs = caution * Math.max(stopMs - burst.calls / perMs, stopMs > LONG_STOP_MS ? LEAST_LOST * stopMs : 0);
  const growth = Math.min(WHEN_HELD.mostGrowth, WHEN_HELD.growth ** timesHeld);
  return 1 + CUBIC_SCALE * (sendingMs / (growth * Math.max(CLIMB.leastMs, callsMs, CLIMB.perLostMs * lostMs))) ** 3;
}
