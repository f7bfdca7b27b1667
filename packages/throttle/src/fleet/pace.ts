// The rate that a server allows the whole fleet. One member sees too few of the calls to tell, so the members add up
// their accepted calls, and one whose own controller meets a rate limit writes a new estimate:
//
//     estimate = calls accepted from the fleet since the last estimate / the time since then
//     pace     = 0.95 * estimate * (1 + 0.1 * (t / T)^3),  or doubling after the first estimate, which is a guess
//
// Each member's `Rate` then keeps to its part of that pace, and goes on alone from there if the store is away.
import type { Note } from "./store.js";

const MARGIN = 0.95;
const CUBIC_SCALE = 0.1;
const DOUBLING_MS = 800;
/** T is the longest of a fixed time, the time of some calls, and a multiple of the pause that the pushback cost. */
const CLIMB = { leastMs: 1400, calls: 60, perPausedMs: 10, growthWhenHeld: 1.7, mostGrowth: 8 };
/** The mean is too low if the fleet has idled or sped up, so an estimate is at least this share of the recent rate. */
const LEAST_OF_RECENT = 0.9;
/** An estimate within this ratio of the last one has held. */
const SAME = 1.15;
/** The pace climbs to at most this many times the estimate, by when it limits nothing. */
const OUTGROWN = 1000;
/**
 * A real limit is found in a few cuts. After this many in a row, the refusals are taken to come at any load, and for a
 * while each member is left to its own controllers, which can tolerate them.
 */
const FRUITLESS = { cuts: 7, forMs: 60_000 };

export interface FleetEstimate {
  perMs: number;
  isGuess: boolean;
  /** The store's time, and the fleet's count of accepted calls, when it was made. */
  at: number;
  accepted: number;
  pausedMs: number;
  /** How many estimates in a row have agreed with the one before, and how many have been lower. */
  timesHeld: number;
  timesCut: number;
  isFruitless: boolean;
}

/** The fleet at a moment of pushback. */
export interface Observation {
  at: number;
  accepted: number;
  /** The rate of accepted calls over the last `recentMs`. */
  recentPerMs: number;
  recentMs: number;
  pausedMs: number;
}

export const estimateIn = (note: Note | undefined): FleetEstimate | undefined => note && JSON.parse(note.text);

export const isSuspended = (estimate: FleetEstimate | undefined, now: number): boolean =>
  !!estimate?.isFruitless && now < estimate.at + FRUITLESS.forMs;

/** The fleet's calls per millisecond, once it has had `accepted` calls accepted in all. */
export function paceOf(estimate: FleetEstimate, accepted: number): number {
  const { perMs, isGuess, timesHeld, pausedMs } = estimate;
  // Time is counted in calls, so that a fleet that rests does not climb. A pace that doubles in time is linear in calls.
  const sendingMs = Math.max(0, accepted - estimate.accepted) / perMs;
  const growth = Math.min(CLIMB.mostGrowth, CLIMB.growthWhenHeld ** timesHeld);
  const climbMs = growth * Math.max(CLIMB.leastMs, CLIMB.calls / perMs, CLIMB.perPausedMs * pausedMs);
  const climb = isGuess ? 1 + (Math.LN2 * sendingMs) / DOUBLING_MS : 1 + CUBIC_SCALE * (sendingMs / climbMs) ** 3;
  return MARGIN * perMs * Math.min(climb, OUTGROWN);
}

export function nextEstimate(previous: FleetEstimate | undefined, seen: Observation): FleetEstimate {
  const { at, accepted, recentPerMs, recentMs, pausedMs } = seen;
  const made = { at, accepted, pausedMs, timesHeld: 0, timesCut: 0, isFruitless: false };
  if (!previous || previous.isFruitless) return { ...made, perMs: recentPerMs, isGuess: true };
  const pace = paceOf(previous, accepted);
  const mean = (accepted - previous.accepted) / (at - previous.at);
  // A stretch that reaches back before the last estimate may hold the burst that led to it.
  const recent = at - previous.at < recentMs && mean > 0 ? mean : recentPerMs;
  // Pushback that came only above the last estimate is no evidence against it.
  const proven = !previous.isGuess && pace > previous.perMs ? previous.perMs : 0;
  const perMs = Math.max(mean, proven, LEAST_OF_RECENT * Math.min(pace, recent));
  const hasHeld = !previous.isGuess && perMs < previous.perMs * SAME && perMs > previous.perMs / SAME;
  const timesHeld = hasHeld ? previous.timesHeld + 1 : 0;
  const timesCut = proven || perMs > previous.perMs * SAME ? 0 : previous.timesCut + 1;
  return { ...made, perMs, isGuess: false, timesHeld, timesCut, isFruitless: timesCut >= FRUITLESS.cuts };
}
