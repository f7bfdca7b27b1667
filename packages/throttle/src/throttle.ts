import { Gates } from "./gates.js";
import { ThrottleLane } from "./lane.js";
import type { Lane, ThrottleStatus } from "./lane-types.js";
import { type LaneOptions, resolveOptions, type ThrottleOptions } from "./options.js";
import { createWrap, type Wrap } from "./wrap.js";

export interface Throttle {
  /** Returns `fn` with the same parameters, each call waiting its turn. It obeys a `signal` on the last argument. */
  wrap: Wrap;
  /** A queue of its own, for code that makes the attempts itself, as `fetchAll` does. */
  lane(options?: LaneOptions): Lane;
  /** The state of one key, or of all keys together. */
  status(key?: string): ThrottleStatus;
}

/** A throttle that learns, for each key, how many calls the server takes at once and how many a second. */
export function createThrottle<Args extends readonly unknown[] = never>(options: ThrottleOptions<Args> = {}): Throttle {
  const settings = resolveOptions(options as ThrottleOptions<readonly unknown[]>);
  const gates = new Gates(settings);
  const calls = new ThrottleLane(settings, gates, { bounded: true });
  return {
    wrap: createWrap(calls, settings),
    lane: (laneOptions = {}) => new ThrottleLane(settings, gates, laneOptions),
    status: (key) => gates.status(key),
  };
}
