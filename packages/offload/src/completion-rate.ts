/** How many recent calls the average stands for. */
const WINDOW = 32;
/** The guess before any call has ended. */
const FIRST_GUESS_MS = 1000;

/** A moving average of the time between one completed call and the next. It needs to know nothing about the plan. */
export class CompletionRate {
  #lastEventAt = 0;
  #samples = 0;
  #gapMs = 0;

  /** Call it when work begins after an idle time, so that the idle time is not counted. */
  resume(): void {
    this.#lastEventAt = performance.now();
  }

  recordCompletion(): void {
    const now = performance.now();
    this.#samples = Math.min(this.#samples + 1, WINDOW);
    this.#gapMs += (now - this.#lastEventAt - this.#gapMs) / this.#samples;
    this.#lastEventAt = now;
  }

  /** How long until `calls` more have ended. If no call has ended for longer than that, it gives that longer time. */
  msFor(calls: number): number {
    const expected = this.#samples ? this.#gapMs * calls : FIRST_GUESS_MS;
    return Math.ceil(Math.max(expected, performance.now() - this.#lastEventAt, 1));
  }
}
