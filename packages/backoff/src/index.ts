export type { Backoff, Random } from "./backoff.js";
export { constant, type ExponentialOptions, exponential, type LinearOptions, linear } from "./growth.js";
export { type DecorrelatedOptions, decorrelated, equalJitter, fullJitter } from "./jitter.js";
export { createSchedule, type Schedule } from "./schedule.js";
export { delays, steps } from "./sequence.js";
