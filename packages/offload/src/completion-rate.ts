/** How many recent calls the average stands for. */
const WINDOW = 32;
/** The guess before any call has ended. */
const FIRST_GUESS_MS = 1000;

/** Measures the time between the ends of calls while there is work, which holds for any plan and number of workers. */
export class Pace {
  #since = 0;
  #samples = 0;
  #gapMs = 0;

  /** Work begins after a rest, which is not to be counted. */
  resume(): void {
    this.#since = performance.now();
  }

  ended(): void {
    const now = performance.now();
    this.#samples = Math.min(this.#samples + 1, WINDOW);
    this.#gapMs += (now - this.#since - this.#gapMs) / this.#samples;
    this.#since = now;
  }

  /** How long until `calls` more have ended. A silence longer than that shows the average to be out of date. */
  msFor(calls: number): number {
    const expected = this.#samples ? this.#gapMs * calls : FIRST_GUESS_MS;
    return Math.ceil(Math.max(expected, performance.now() - this.#since, 1));
  }
}
