// Tells an item's own failures from the server's. Only different items are evidence about the server:
//
// - An item that alone fails again, between other items' successes, gets a strike. With enough it is a bad item.
// - If items get strikes and no refused item has ever succeeded later, this server's pushback is about items, not load.
// - If only retries have ever succeeded, the server fails every item's first attempts, as a cold cache does.
import type { Attempt, History } from "./types.js";

/** Strikes that make a bad item. It takes more once the server has been seen to accept an item that it had refused. */
const STRIKES = { unrelenting: 1, relenting: 3 };
/** Strikes over all items, and expected first failures, after which the cuts so far were a mistake. */
const PROOF = 4;

const NO_HISTORY: History = { failures: 0, serial: Infinity, overtaken: false, strikes: 0, pushedBack: false };

export class Blame {
  successes = 0;
  /** The highest serial to have succeeded, and the latest serial at the last success. */
  private newestSuccess = 0;
  private lastSerialAtSuccess = 0;
  private failuresInARow = 0;
  private hasRelented = false;
  private strikes = 0;
  private fewestFailures = Infinity;
  private expectedFailures = 0;

  get isPushbackAboutItems(): boolean {
    return !this.hasRelented && this.strikes >= PROOF;
  }

  get isCold(): boolean {
    return this.fewestFailures > 0 && this.expectedFailures >= PROOF;
  }

  isBad({ strikes }: History): boolean {
    return strikes >= (this.hasRelented ? STRIKES.relenting : STRIKES.unrelenting);
  }

  /** Whether the item of this failed attempt adds one to the different items that have failed since the last success. */
  isNewEvidence({ serial, history = NO_HISTORY }: Attempt): boolean {
    if (serial < this.newestSuccess || history.overtaken || history.serial < this.newestSuccess) return false;
    return history.serial === Infinity || history.serial <= this.lastSerialAtSuccess;
  }

  /** Whether every success so far took more failures than this item has had. */
  isExpected({ history = NO_HISTORY }: Attempt): boolean {
    return this.successes > 0 && history.failures < this.fewestFailures;
  }

  succeeded({ serial, history = NO_HISTORY }: Attempt, lastSerial: number): void {
    this.successes++;
    this.newestSuccess = Math.max(this.newestSuccess, serial);
    this.lastSerialAtSuccess = lastSerial;
    this.failuresInARow = 0;
    this.hasRelented ||= history.pushedBack;
    this.fewestFailures = Math.min(this.fewestFailures, history.failures);
  }

  /** Counts a failure, and returns its item's new history. A probe is sent into trouble, so it gets no strike. */
  failed(attempt: Attempt, pushedBack: boolean, isProbe: boolean): History {
    const before = attempt.history ?? NO_HISTORY;
    const failures = before.failures + 1;
    if (this.isExpected(attempt)) {
      this.expectedFailures++;
      return { ...NO_HISTORY, failures };
    }
    const overtaken = before.serial < this.newestSuccess;
    const strike = this.failuresInARow++ === 0 && overtaken && pushedBack && !isProbe ? 1 : 0;
    this.strikes += strike;
    const strikes = before.strikes + strike;
    return { failures, serial: attempt.serial, overtaken: overtaken || before.overtaken, strikes, pushedBack };
  }
}
