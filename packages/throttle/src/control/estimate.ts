// What a run that ended in pushback shows of the server's rate. It is the largest of:
//
//     accepted / time from one stop to the next     the server granted that much
//     (accepted - burst) / time, over any tail      no saved-up allowance explains more
//     the pace just before the last burst           only if the server then stayed shut, as a window does
//
// where `burst` is what the server accepted before it first pushed back. One run alone cannot tell a burst from a rate,
// so the first result is a guess.
import type { Run, Stretch } from "./run.js";

/** After one stop this long, the old pace resumes: it may have been an outage, and only a second one shows a window. */
const LONG_STOP_MS = 2500;
/** A burst is taken to be worth at least this much of the rate's time. */
const BURST_MS = 1000;
/** An estimate within this ratio of the last one has held. */
const SAME = 1.15;

export interface Estimate {
  perMs: number;
  isGuess: boolean;
  burst: Stretch;
  /** The length of the stop that it was made after. */
  stopMs: number;
  refusals: number;
  /** How many estimates in a row have agreed with it. */
  timesHeld: number;
}

/** From pushback until sending resumes. */
export interface Stop {
  readonly run: Run;
  readonly previous: Estimate | undefined;
  /** The server said that it is a limit, and did not say for how long. */
  readonly isSilentLimit: boolean;
  readonly paceAtStop: number;
  refusedProbes: number;
}

export function estimate({ run, previous, refusedProbes, isSilentLimit, paceAtStop }: Stop, now: number): Estimate {
  const { calls, ms } = run.whole;
  const stopMs = now - run.endedAt;
  const burst = previous?.burst ?? run.whole;
  const stayedShut = refusedProbes >= 3;
  if (!previous) {
    const [least, most] = [calls / Math.max(BURST_MS, ms + stopMs), calls / ms];
    const between = Math.sqrt(least * Math.min(most, 25 * least));
    const perMs = stayedShut && isSilentLimit ? least : stopMs > LONG_STOP_MS ? most : between;
    return { perMs, isGuess: true, burst, stopMs, refusals: refusedProbes + 1, timesHeld: 0 };
  }
  const tails = run.tails;
  const beyondBurst = tails
    .filter((tail) => tail.ms > 2 * burst.ms && tail.calls >= burst.calls + 6)
    .map((tail) => (tail.calls - burst.calls + 0.5) / (tail.ms - burst.ms));
  const lastBurst = tails.find((tail) => tail.calls <= 2 * burst.calls);
  const isWindow =
    (stayedShut || stopMs > LONG_STOP_MS || (stopMs > 900 && burst.calls / previous.perMs > stopMs)) &&
    lastBurst &&
    calls > 1.3 * burst.calls &&
    lastBurst.ms > 0;
  let perMs = Math.max(calls / (ms + stopMs), ...beyondBurst, isWindow ? (0.95 * lastBurst.calls) / lastBurst.ms : 0);
  if (!previous.isGuess)
    perMs = Math.max(perMs, previous.perMs * (paceAtStop > 1.1 * previous.perMs ? 1 : stayedShut ? 0.7 : 0.4));
  const hasHeld = !previous.isGuess && perMs < previous.perMs * SAME && perMs > previous.perMs / SAME;
  return {
    perMs,
    isGuess: false,
    burst,
    stopMs,
    refusals: refusedProbes + 1,
    timesHeld: hasHeld ? previous.timesHeld + 1 : 0,
  };
}
