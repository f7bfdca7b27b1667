// Estimates a server's rate from a run and a stop. A run is the calls from one resumption to the next pushback, and a
// stop is the wait that follows. The burst is what the server accepted in the first run. There are three cases:
//
//     a window   the server stayed shut          burst / the shortest usual window that fits the run
//     a guess    the first run, or a short one   the geometric mean of a rate that is too low and one that is too high
//     a bucket   otherwise                       the most that the run proves: accepted / its time, with one stop,
//                                                or (accepted - burst) / time over any last part of it
import type { Run, Stretch } from "./run.js";

/** A stop is `long` from about a second on, the least that `Retry-After` can ask for. A `veryLong` one is no bucket's. */
const STOP_MS = { long: 900, veryLong: 2500 };
/** A server that refuses this many probes has stayed shut. */
const SHUT_PROBES = 3;
/** The windows that people configure. A measured one is rounded down to these, by a factor of `ROUNDING` at most. */
const WINDOWS_MS = [1000, 2000, 3000, 5000, 10_000, 30_000, 60_000];
const ROUNDING = 0.7;
/** A run has filled a window if it had this share of the burst. A run of `FEW_CALLS` or fewer shows next to nothing. */
const FULL = 0.8;
const FEW_CALLS = 4;
/** Two runs of the same length show a window if they had at least this many calls. */
const COUNTED_CALLS = 10;
/**
 * A last part of a run counts if it is this long, with this many calls beyond the burst. Less will do after a guess.
 */
const TAIL = { ms: 400, calls: 6, callsAfterGuess: 2 };
/** A refusal leaves half a call in the bucket on average. A tiny bucket also spills some, when a call comes late. */
const UNSPENT = { calls: 0.5, spilled: 0.25 };
/** A guess stays a guess if a run proves less than this share of it. */
const UNSETTLED = 0.5;
/**
 * A stop leaves at least `share` of a measured estimate, and after a lone refusal the share of the run that was accepted.
 * It leaves all of it if the pace had climbed to `climbed` times it.
 */
const KEPT = { share: 0.75, climbed: 1.1 };
/** An estimate within this ratio of the last one has held. */
const HELD_RATIO = 1.35;
/** A long stop ends on a whole second, so at least this share of it is lost. */
const LEAST_LOST = 1 / 3;

export interface Estimate {
  perMs: number;
  isGuess?: boolean;
  /** If the server counts in windows, the time in which it has let one burst through. */
  windowMs?: number;
  burst: Stretch;
  /** The highest that `perMs` has been. */
  topPerMs: number;
  /** The length of the last stop, and the sending time that such a stop loses. */
  stopMs: number;
  lostMs: number;
  /** The server stayed shut for the whole of the last stop. */
  wasShut?: boolean;
  /** How many climbs in a row have found the same limit. */
  timesHeld: number;
}

export interface Stop {
  readonly run: Run;
  readonly previous: Estimate | undefined;
  /** The pace that met the pushback. */
  readonly pacePerMs: number;
  /** The server stated a limit, said that it is overloaded, which an outage does too, or asked for a pause. */
  readonly cause: "limit" | "overload" | "pause";
  /** A cap on concurrency was set too. It guards the next climb, which therefore need not be slow. */
  readonly isCapped: boolean;
  refusedProbes: number;
}

type Finding = Pick<Estimate, "perMs" | "isGuess" | "windowMs">;

export function estimate(stop: Stop, stopMs: number): Estimate {
  const { run, previous, pacePerMs, cause } = stop;
  // After one long stop the old pace resumes, since that may have been an outage. Only a second one shows a window.
  const isFirstLongStop = !!previous && previous.stopMs < STOP_MS.veryLong;
  if (isFirstLongStop && mayBeOutage(stop, stopMs) && stayedShut(stop, stopMs)) return { ...previous, stopMs };
  const burst = previous?.burst ?? run.accepted;
  const found = findRate(stop, burst, stopMs);
  const { perMs } = found;
  const hasHeld = previous && !previous.isGuess && Math.abs(Math.log(perMs / previous.perMs)) < Math.log(HELD_RATIO);
  return {
    ...found,
    burst,
    stopMs,
    wasShut: !!found.windowMs || (cause !== "pause" && stayedShut(stop, stopMs)),
    topPerMs: Math.max(perMs, previous?.topPerMs ?? 0),
    lostMs: lostTime(stop, stopMs, burst.calls / perMs),
    timesHeld: hasHeld ? Math.max(0, previous.timesHeld + (pacePerMs > previous.perMs ? 1 : -1)) : 0,
  };
}

const stayedShut = (stop: Stop, stopMs: number): boolean => stopMs > STOP_MS.long && stop.refusedProbes >= SHUT_PROBES;

const mayBeOutage = ({ cause }: Stop, stopMs: number): boolean => cause !== "limit" && stopMs > STOP_MS.veryLong;

/** Whether a run had about a burst's worth of calls or more, and yet no more than the shortest window would allow. */
export function fillsWindow(run: Run, previous: Estimate | undefined): boolean {
  const { calls } = previous?.burst ?? run.whole;
  const perSecond = previous ? 1000 * rateBeyondBurst(run, previous) : 0;
  return calls > FEW_CALLS && run.whole.calls >= FULL * calls && FULL * perSecond < calls;
}

function findRate(stop: Stop, burst: Stretch, stopMs: number): Finding {
  const { run, previous, cause } = stop;
  if (!previous && mayBeOutage(stop, stopMs)) return { perMs: run.whole.calls / run.whole.ms, isGuess: true };
  // A bucket would have let a slower run go on for longer.
  const isSameCount = !!previous && burst.calls >= COUNTED_CALLS && Math.abs(run.whole.calls - burst.calls) <= 1;
  const isWindow =
    (cause === "limit" ? stayedShut(stop, stopMs) : stopMs > STOP_MS.veryLong) ||
    (stopMs > STOP_MS.long && (isSameCount || !!previous?.windowMs));
  if (isWindow && fillsWindow(run, previous)) return windowRate(stop, burst, stopMs);
  return previous ? bucketRate(stop, previous, stopMs) : firstGuess(stop, stopMs);
}

/** The sending time that the next climb is likely to lose. The server saves up a burst's worth, `savedMs`, anyway. */
function lostTime({ run, previous, isCapped }: Stop, stopMs: number, savedMs: number): number {
  if (isCapped || run.whole.calls <= FEW_CALLS) return 0;
  // One long stop after a short one is no penalty, but someone else's doing.
  const usualMs = Math.min(stopMs, previous?.stopMs ?? Infinity);
  return Math.max(usualMs - savedMs, usualMs > STOP_MS.long ? LEAST_LOST * usualMs : 0);
}

/** One run cannot tell a burst from a rate. The rate lies between a burst each second and the pace of that burst. */
function firstGuess({ run, cause }: Stop, stopMs: number): Finding {
  const { calls, ms } = run.accepted;
  const mostPerMs = cause === "pause" ? Infinity : calls / (ms + stopMs);
  return { perMs: Math.min(mostPerMs, Math.sqrt((calls / 1000) * (calls / ms))), isGuess: true };
}

/**
 * The last burst's worth of calls fell in one window, so the window is longer than they took. The shortest such window
 * is tried first, since the stop may have been a penalty that is far longer than the window.
 */
function windowRate({ run, previous }: Stop, burst: Stretch, stopMs: number): Finding {
  const { calls, ms } = run.whole;
  const cycleMs = ((ms + stopMs) * burst.calls) / calls;
  const windowMs = WINDOWS_MS.findLast((usual) => usual <= cycleMs && usual > ROUNDING * cycleMs) ?? cycleMs;
  const last = run.tails.find((tail) => tail.calls <= burst.calls) ?? run.whole;
  const shortestMs = WINDOWS_MS.find((usual) => usual > (last.ms * burst.calls) / last.calls) ?? Infinity;
  const beyondBurst = previous ? rateBeyondBurst(run, previous) : 0;
  return { perMs: Math.max(burst.calls / Math.min(windowMs, shortestMs), beyondBurst), windowMs };
}

function bucketRate({ run, pacePerMs, cause, refusedProbes }: Stop, previous: Estimate, stopMs: number): Finding {
  const { calls, ms } = run.whole;
  const { windowMs, burst } = previous;
  // A server that let no second burst through has a sliding window, which needs an even pace.
  if (windowMs && calls < FULL * burst.calls)
    return { perMs: Math.min(KEPT.share * previous.perMs, burst.calls / windowMs) };
  // A wait of our own choosing says nothing. But the run also spent what the bucket gained in a short stop before it.
  const wasForced = refusedProbes > 0 || cause === "pause";
  const shutMs = wasForced ? stopMs : 1 / pacePerMs;
  const granted = calls / (ms + Math.max(shutMs, previous.stopMs < STOP_MS.long ? previous.stopMs : 0));
  const beyondBurst = rateBeyondBurst(run, previous);
  if (previous.isGuess && !beyondBurst && granted < UNSETTLED * previous.perMs) {
    return { perMs: Math.sqrt(granted * previous.perMs), isGuess: true };
  }
  const leastKept = Math.max(KEPT.share, wasForced ? 0 : calls / (calls + 1));
  const keptShare = previous.isGuess ? 0 : pacePerMs > KEPT.climbed * previous.perMs ? 1 : leastKept;
  return { perMs: Math.max(granted, beyondBurst, keptShare * previous.perMs) };
}

/** The rate that no saved-up burst explains. */
function rateBeyondBurst({ tails }: Run, { burst, isGuess }: Estimate): number {
  const leastMs = Math.max(2 * burst.ms, isGuess ? 0 : TAIL.ms);
  const leastCalls = burst.calls + Math.min(isGuess ? TAIL.callsAfterGuess : TAIL.calls, burst.calls);
  const unspent = UNSPENT.calls + UNSPENT.spilled / burst.calls;
  const telling = tails.filter(({ calls, ms }) => ms > leastMs && calls >= leastCalls);
  return Math.max(0, ...telling.map(({ calls, ms }) => (calls - burst.calls + unspent) / (ms - burst.ms)));
}
