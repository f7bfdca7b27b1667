// What a run that ended in pushback shows of the server's rate. It is the largest of:
//
//     accepted / time from one resumption to the next     the server granted that much
//     (accepted - burst) / time, over any tail            no saved-up allowance explains more
//     the pace of the last two bursts' worth of calls     only if the server then stayed shut, as a window does
//     most of the last estimate                           all of it, if the pace had climbed past it
//
// A run is the calls from one resumption to the next pushback, a tail is its last part from any moment on, and `burst`
// is what the server accepted before it first pushed back. One run cannot tell a burst from a rate, so the first result
// is a guess: between a burst each second and the pace of that burst.
import type { Run, Stretch } from "./run.js";

/** A stop is long from about a second on, which is the least that `Retry-After` can ask for. */
export const LONG_STOP_MS = 900;
/** After one stop this long the old pace resumes, as it may have been an outage. Only a second one shows a window. */
const OUTAGE_MS = 2500;
/** A server that refuses this many probes has stayed shut. */
const SHUT_PROBES = 3;
/** A tail must be this long, with this many calls more than the burst. On average half a call is left at its end. */
const TAIL = { leastMs: 400, extraCalls: 6, roundingCalls: 0.5 };
/** A window's pace is known only from a run of this many bursts, and this share of it is safe. */
const WINDOW = { bursts: 1.3, share: 0.93, caution: 0.25 };
/** A run of no more calls than this was no climb. */
const FEW_CALLS = 4;
/** One stop leaves at least this share of an estimate that is not a guess. */
const LEAST_KEPT = 0.75;
/** A pace has climbed past an estimate once it is this many times it. */
const CLIMBED_RATIO = 1.1;
/** An estimate within this ratio of the last one has held. */
const HELD_RATIO = 1.35;

export interface Estimate {
  perMs: number;
  /** The highest that `perMs` has been. */
  topPerMs: number;
  isGuess: boolean;
  burst: Stretch;
  /** The length of the stop that it was made after. */
  stopMs: number;
  /** How much that stop should deter the next climb, from 0 to 1. */
  caution: number;
  /** How many climbs in a row have found the same limit. */
  timesHeld: number;
}

/** From pushback until sending resumes. */
export interface Stop {
  readonly run: Run;
  readonly previous: Estimate | undefined;
  readonly pacePerMs: number;
  /** The server said that it is a limit, and did not say for how long. */
  readonly isSilentLimit: boolean;
  refusedProbes: number;
}

export function estimate(stop: Stop, now: number, latencyMs: number): Estimate {
  const { run, previous, pacePerMs } = stop;
  const { calls, ms } = run.whole;
  const stopMs = now - run.endedAt;
  const stayedShut = stop.refusedProbes >= SHUT_PROBES;
  const granted = calls / (ms + stopMs);
  if (!previous) {
    const least = stayedShut ? granted : Math.min(granted, calls / 1000);
    let perMs = stopMs > OUTAGE_MS ? calls / ms : Math.sqrt((least * calls) / Math.max(ms, latencyMs || stopMs));
    if (stayedShut && stop.isSilentLimit) perMs = least;
    return { perMs, topPerMs: perMs, isGuess: true, burst: run.whole, stopMs, caution: 1, timesHeld: 0 };
  }
  const isOutage = stayedShut && !stop.isSilentLimit && stopMs > OUTAGE_MS && previous.stopMs < OUTAGE_MS;
  if (isOutage) return { ...previous, stopMs, caution: 0 };
  const { burst } = previous;
  // A long stop is taken for the rest of a window. So is one that is shorter than a burst takes at the estimated rate:
  // if it was no window, it cost nothing.
  const isWindow =
    stopMs > OUTAGE_MS || (stopMs > LONG_STOP_MS && (stayedShut || burst.calls / previous.perMs > stopMs));
  const kept = previous.isGuess ? 0 : previous.perMs * (pacePerMs > CLIMBED_RATIO * previous.perMs ? 1 : LEAST_KEPT);
  const perMs = Math.max(granted, rateBeyondBurst(run, previous), isWindow ? windowPace(run, burst) : 0, kept);
  const ratio = Math.max(perMs / previous.perMs, previous.perMs / perMs);
  const hasHeld = !previous.isGuess && ratio < HELD_RATIO;
  const timesHeld = hasHeld ? Math.max(0, previous.timesHeld + (pacePerMs > previous.perMs ? 1 : -2)) : 0;
  // A stop after only a few calls was not the price of a climb. A window's pace is rough if it was found by doubling.
  const caution = calls <= FEW_CALLS ? 0 : isWindow && previous.isGuess ? WINDOW.caution : 1;
  return { perMs, topPerMs: Math.max(perMs, previous.topPerMs), isGuess: false, burst, stopMs, caution, timesHeld };
}

function rateBeyondBurst({ tails }: Run, { burst, isGuess }: Estimate): number {
  const { calls, ms } = burst;
  // A short tail is noisy, but it is better than a guess.
  const leastMs = Math.max(2 * ms, isGuess ? 0 : TAIL.leastMs);
  const long = tails.filter((tail) => tail.ms > leastMs && tail.calls >= calls + Math.min(TAIL.extraCalls, 2 * calls));
  return Math.max(0, ...long.map((tail) => (tail.calls - calls + TAIL.roundingCalls) / (tail.ms - ms)));
}

function windowPace({ tails, whole }: Run, { calls }: Stretch): number {
  const tail = tails.find((each) => each.calls <= 2 * calls);
  return tail?.ms && whole.calls > WINDOW.bursts * calls ? (WINDOW.share * tail.calls) / tail.ms : 0;
}
