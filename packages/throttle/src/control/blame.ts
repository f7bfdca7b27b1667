// Tells an item's own failures from the server's. Only different items are evidence about the server:
//
// - An item that meets pushback again, with another's success in between, gets a strike. With enough it is a bad item.
// - If items keep failing and no refused item has ever succeeded later, the pushback is about items, and not load.
// - If only retries have ever succeeded, the server fails every item's first attempts, as a cold cache does.
import type { Attempt, History } from "./types.js";

/** Strikes that make a bad item, once a refused item has succeeded: well over the most that a good item has had. */
const STRIKES = { least: 3, perGoodStrike: 2 };
/** Strikes on third or later attempts, and expected failures, after which the cuts so far were a mistake. */
const PROOF = { strikes: 2, expectedFailures: 4 };

const NO_HISTORY: History = {
  failures: 0,
  serial: Infinity,
  successes: -1,
  overtaken: false,
  strikes: 0,
  pushedBack: false,
};

export class Blame {
  successes = 0;
  /** The server has accepted an item that it had refused. */
  hasRelented = false;
  /** The fewest failures that any item had before its success. */
  fewestFailures = Infinity;
  /** The highest serial to have succeeded. */
  private newestSuccess = 0;
  private mostGoodStrikes = 0;
  private lateStrikes = 0;
  private expectedFailures = 0;

  /** Whether the failures so far have turned out to say nothing about load. */
  get areCutsMistaken(): boolean {
    return !this.hasRelented && this.lateStrikes >= PROOF.strikes;
  }

  get isCold(): boolean {
    return this.expectedFailures >= PROOF.expectedFailures;
  }

  isBad({ strikes }: History): boolean {
    return strikes >= (this.hasRelented ? STRIKES.least + STRIKES.perGoodStrike * this.mostGoodStrikes : 1);
  }

  /** Whether the item of this failed attempt adds one to the different items that have failed since the last success. */
  isNewEvidence({ serial, history = NO_HISTORY }: Attempt): boolean {
    if (serial < this.newestSuccess || history.overtaken || history.serial < this.newestSuccess) return false;
    return history.successes !== this.successes;
  }

  /** Whether every success so far took more failures than this item has had. */
  isExpected({ history = NO_HISTORY }: Attempt): boolean {
    return this.successes > 0 && history.failures < this.fewestFailures;
  }

  succeeded({ serial, history = NO_HISTORY }: Attempt): void {
    this.successes++;
    this.newestSuccess = Math.max(this.newestSuccess, serial);
    this.mostGoodStrikes = Math.max(this.mostGoodStrikes, history.strikes);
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
    const isStrike = overtaken && pushedBack && !isProbe;
    if (isStrike && failures >= 3) this.lateStrikes++;
    const strikes = before.strikes + (isStrike ? 1 : 0);
    const serial = overtaken ? attempt.serial : Math.min(before.serial, attempt.serial);
    return {
      failures,
      serial,
      successes: this.successes,
      overtaken: overtaken || before.overtaken,
      strikes,
      pushedBack,
    };
  }
}
