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
  /** How many estimates in a row have agreed with it. */
  timesHeld: number;
}

/** From pushback until sending resumes. */
export interface Stop {
  readonly run: Run;
  readonly previous: Estimate | undefined;
  /** The server refused probes, or announced a pause. */
  refusedProbes: number;
  isAnnounced: boolean;
}

export function estimate({ run, previous, refusedProbes, isAnnounced }: Stop, now: number): Estimate {
  const { calls, ms } = run.whole;
  const stopMs = now - run.endedAt;
  const burst = previous?.burst ?? run.whole;
  if (!previous) {
    const [least, most] = [calls / Math.max(BURST_MS, ms + stopMs), calls / Math.max(ms, 1)];
    const perMs = stopMs > LONG_STOP_MS ? most : Math.sqrt(least * Math.min(most, 25 * least));
    return { perMs, isGuess: true, burst, stopMs, timesHeld: 0 };
  }
  const stayedShut = refusedProbes >= 2;
  const granted = calls / (ms + (stayedShut || isAnnounced ? stopMs : Math.max(stopMs, previous.stopMs)));
  const beyondBurst = run.tails.map((tail) => (tail.ms > 2 * burst.ms ? rateBetween(tail, burst) : 0));
  let perMs = Math.max(granted, ...beyondBurst, stayedShut ? paceBeforeLast(burst.calls, run) : 0);
  if (!previous.isGuess) perMs = Math.max(perMs, previous.perMs / 2);
  const hasHeld = !previous.isGuess && perMs < previous.perMs * SAME && perMs > previous.perMs / SAME;
  return { perMs, isGuess: false, burst, stopMs, timesHeld: hasHeld ? previous.timesHeld + 1 : 0 };
}

/** The rate of the calls that the longer stretch has and the shorter has not. */
const rateBetween = (longer: Stretch, shorter: Stretch): number =>
  (longer.calls - shorter.calls) / (longer.ms - shorter.ms);

/** The last `calls` calls filled a window. Those before them did not, so their pace was allowed. */
function paceBeforeLast(calls: number, { tails }: Run): number {
  const last = tails.find((tail) => tail.calls <= calls);
  const lastTwo = tails.find((tail) => tail.calls <= 2 * calls);
  return last && lastTwo && lastTwo.calls > 1.5 * calls ? rateBetween(lastTwo, last) : 0;
}
