// The rate that a server allows the whole fleet. One member sees too few of the calls to tell, so the members add up
// their accepted calls, and one whose own controller meets a rate limit writes a new estimate:
//
//     estimate = calls accepted from the fleet since the last estimate / the time since then
//     pace     = 0.95 * estimate * (1 + 0.1 * (t / T)^3),  or doubling each second after the first estimate
//
// Each member's `Rate` then keeps to its part of that pace, and goes on alone from there if the store is away.
import type { Note } from "./store.js";

const MARGIN = 0.95;
const CUBIC_SCALE = 0.1;
const DOUBLING_MS = 1000;
/** T is the longest of a fixed time, the time of some calls, and a multiple of the pause that the pushback cost. */
const CLIMB = { leastMs: 2000, calls: 60, perPausedMs: 10, growthWhenHeld: 1.5, mostGrowth: 4 };
/** The mean is too low if the fleet has idled or sped up, so an estimate is at least this share of the recent rate. */
const LEAST_OF_RECENT = 0.7;
/** An estimate within this ratio of the last one has held. */
const SAME = 1.15;
/** A pace that has climbed to this many times the estimate no longer limits anything. */
const OUTGROWN = 1000;

export interface FleetEstimate {
  perMs: number;
  isGuess: boolean;
  /** The store's time, and the fleet's count of accepted calls, when it was made. */
  at: number;
  accepted: number;
  timesHeld: number;
  pausedMs: number;
}

/** The fleet at a moment of pushback. */
export interface Observation {
  at: number;
  accepted: number;
  recentPerMs: number;
  pausedMs: number;
}

export const estimateIn = (note: Note | undefined): FleetEstimate | undefined => note && JSON.parse(note.text);

/** The fleet's calls per millisecond, once it has had `accepted` calls accepted in all. */
export function paceOf(estimate: FleetEstimate, accepted: number): number {
  const { perMs, isGuess, timesHeld, pausedMs } = estimate;
  // Time is counted in calls, so that a fleet that rests does not climb.
  const sendingMs = Math.max(0, accepted - estimate.accepted) / perMs;
  const growth = Math.min(CLIMB.mostGrowth, CLIMB.growthWhenHeld ** timesHeld);
  const climbMs = growth * Math.max(CLIMB.leastMs, CLIMB.calls / perMs, CLIMB.perPausedMs * pausedMs);
  const climb = isGuess ? 1 + (Math.LN2 * sendingMs) / DOUBLING_MS : 1 + CUBIC_SCALE * (sendingMs / climbMs) ** 3;
  return MARGIN * perMs * Math.min(climb, OUTGROWN);
}

export function nextEstimate(previous: FleetEstimate | undefined, seen: Observation): FleetEstimate {
  const { at, accepted, recentPerMs, pausedMs } = seen;
  if (!previous) return { perMs: recentPerMs, isGuess: true, at, accepted, timesHeld: 0, pausedMs };
  const mean = (accepted - previous.accepted) / (at - previous.at);
  const pace = paceOf(previous, accepted);
  // Pushback that came only above the last estimate is no evidence against it.
  const proven = !previous.isGuess && pace > previous.perMs ? previous.perMs : 0;
  const perMs = Math.max(mean, proven, LEAST_OF_RECENT * Math.min(pace, recentPerMs));
  const hasHeld = !previous.isGuess && perMs < previous.perMs * SAME && perMs > previous.perMs / SAME;
  return { perMs, isGuess: false, at, accepted, timesHeld: hasHeld ? previous.timesHeld + 1 : 0, pausedMs };
}
