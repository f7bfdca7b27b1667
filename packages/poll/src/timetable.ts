import { noop, startTimer } from "@dogged/internal";

/** How many polls in a row may start without a timer, as they do when a callback calls `refresh()` each time. */
const MAX_IMMEDIATE_POLLS = 10;

/** When the next poll is due. Times are on the monotonic clock of `performance.now()`, which nobody can set back. */
export class Timetable {
  /** The end of the interval or backoff, or `undefined` to poll at once. */
  #waitEndsAt: number | undefined;
  /** Nothing polls before this, not even `refresh()`. It is the end of the server's `retryAfterMs`. */
  #notBefore = 0;
  /** What turns a time here into one of `Date.now()`. It is read once for each poll, so that `nextAt` holds still. */
  #wallClockOffset = 0;
  #immediatePolls = 0;
  #cancelTimer = noop;

  /** When the next poll is due, on the clock of `Date.now()`. */
  get nextAt(): number {
    return this.#dueAt + this.#wallClockOffset;
  }

  get #dueAt(): number {
    return Math.max(this.#waitEndsAt ?? 0, this.#notBefore);
  }

  recordPoll(): void {
    this.#waitEndsAt = undefined;
    this.#notBefore = performance.now();
    this.#wallClockOffset = Date.now() - this.#notBefore;
  }

  /** Puts the next poll `waitMs` from now. `skipWait` can bring it forward, but to no less than `retryAfterMs`. */
  wait(waitMs: number, retryAfterMs = 0): void {
    const now = performance.now();
    this.#waitEndsAt = now + waitMs;
    this.#notBefore = now + retryAfterMs;
  }

  skipWait(): void {
    this.#waitEndsAt = undefined;
  }

  /**
   * Whether to poll without a timer, which a hidden tab would slow. A wait of 0 ms still takes a timer, and so does a
   * long run of immediate polls, or a task that answers at once would starve the event loop.
   */
  tryImmediatePoll(): boolean {
    const isDue = this.#waitEndsAt === undefined && this.#notBefore <= performance.now();
    return isDue && this.#immediatePolls++ < MAX_IMMEDIATE_POLLS;
  }

  setTimer(onDue: () => void): void {
    this.#cancelTimer = startTimer(Math.max(this.#dueAt - performance.now(), 0), () => {
      this.#immediatePolls = 0;
      onDue();
    });
  }

  clearTimer(): void {
    this.#cancelTimer();
  }
}
