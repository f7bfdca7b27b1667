// Tells an item's own failures from the server's. Only different items are evidence about the server:
//
// - An item that meets pushback again, with another's success in between, gets a strike. With enough it is a bad item.
// - If items keep failing and no refused item has ever succeeded later, the pushback is about items, and not load.
// - If only retries have ever succeeded, the server fails every item's first attempts, as a cold cache does.
import type { Attempt, History } from "./types.js";

/**
 * Strikes that make a bad item: `least`, plus `perGoodStrike` times the most that an item has had before succeeding.
 * Until some refused item has succeeded, one strike is enough.
 */
const STRIKES = { least: 3, perGoodStrike: 2 };
/** Some attempts of an item wait extra gaps of the pace, so that a pace that is too high cannot always hit that item. */
export const FAIR_TEST = { everyAttempt: 4, gaps: 3 };
/**
 * What proves that slowing down was a mistake: this many strikes at an item's fair test or later, or this many of the
 * failures that a cold server gives every item.
 */
const PROOF = { strikes: 2, expectedFailures: 4 };

const NO_HISTORY: History = {
  failures: 0,
  serial: Infinity,
  successes: -1,
  overtaken: false,
  strikes: 0,
  pushedBack: false,
};

export interface Finding {
  /**
   * Whose fault the failure is. `doubtful` is one more refusal of the same item, which could be either's. `expected` is
   * an attempt that a cold server fails for every item.
   */
  fault: "server" | "doubtful" | "item" | "expected";
  /** This server's failures have turned out to say nothing about load. */
  areCutsMistaken: boolean;
  /** It adds one to the different items that have failed since the last success. */
  isNewItem: boolean;
  isStrike: boolean;
}

export class Blame {
  successes = 0;
  /** The server has accepted an item that it had refused. */
  hasRelented = false;
  /** The fewest failures that any item had before its success. */
  fewestFailures = Infinity;
  /** The highest serial to have succeeded. */
  private newestSuccess = 0;
  /** The most strikes that an item has had before its success. */
  private mostGoodStrikes = 0;
  /** Strikes at an item's fair test or later, which the pace cannot have caused. */
  private lateStrikes = 0;
  private expectedFailures = 0;

  get isPushbackAboutItems(): boolean {
    return !this.hasRelented && this.lateStrikes >= PROOF.strikes;
  }

  succeeded({ serial, history = NO_HISTORY }: Attempt): void {
    this.successes++;
    this.newestSuccess = Math.max(this.newestSuccess, serial);
    this.mostGoodStrikes = Math.max(this.mostGoodStrikes, history.strikes);
    this.hasRelented ||= history.pushedBack;
    this.fewestFailures = Math.min(this.fewestFailures, history.failures);
  }

  /** Counts a failure, and gives its attempt a new history. A probe is sent into trouble, so it gets no strike. */
  failed(attempt: Attempt, pushedBack: boolean, isProbe: boolean): Finding {
    const before = attempt.history ?? NO_HISTORY;
    const failures = before.failures + 1;
    // No item has succeeded with so few failures behind it, so this one was not expected to.
    if (this.successes > 0 && before.failures < this.fewestFailures) {
      attempt.history = { ...NO_HISTORY, failures };
      const areCutsMistaken = ++this.expectedFailures >= PROOF.expectedFailures && !isProbe;
      return { fault: "expected", areCutsMistaken, isNewItem: false, isStrike: false };
    }
    // A call that was sent after this item's earlier failure has succeeded, so the server was open in between.
    const isOvertaken = before.serial < this.newestSuccess;
    const isStrike = isOvertaken && pushedBack && !isProbe;
    if (isStrike && failures >= FAIR_TEST.everyAttempt) this.lateStrikes++;
    const strikes = before.strikes + (isStrike ? 1 : 0);
    const serial = isOvertaken ? attempt.serial : Math.min(before.serial, attempt.serial);
    const overtaken = isOvertaken || before.overtaken || attempt.isCopy;
    attempt.history = { failures, serial, successes: this.successes, overtaken, strikes, pushedBack };

    const areCutsMistaken = this.isPushbackAboutItems;
    const isBad = strikes >= (this.hasRelented ? STRIKES.least + STRIKES.perGoodStrike * this.mostGoodStrikes : 1);
    const isDoubtful = before.pushedBack && (before.strikes > 0 || !this.hasRelented);
    const fault = isBad || areCutsMistaken ? "item" : isDoubtful ? "doubtful" : "server";
    // It counts toward an outage once after each success, and only if nothing sent after it has ever succeeded.
    const isNewItem = !overtaken && attempt.serial > this.newestSuccess && before.successes !== this.successes;
    return { fault, areCutsMistaken, isNewItem, isStrike };
  }
}
