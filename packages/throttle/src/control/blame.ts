// Tells an item's own failures from the server's. Only different items are evidence about the server:
//
// - An item that meets pushback again, with another's success in between, gets a strike. With enough it is a bad item.
// - If items keep failing and no refused item has ever succeeded later, the pushback is about items, and not load.
// - If only retries have ever succeeded, the server fails every item's first attempts, as a cold cache does.
import type { Attempt, History } from "./types.js";

/** Strikes that make a bad item, once a refused item has succeeded: well over the most that a good item has had. */
const STRIKES = { least: 3, perGoodStrike: 2 };
/** Some attempts of an item wait extra gaps of the pace, so that a pace that is too high cannot always hit that item. */
export const FAIR_TEST = { everyAttempt: 4, gaps: 3 };
/** Strikes from the fair test on, or expected failures, after which the cuts so far were a mistake. */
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
  /** `doubtful` is one more refusal of the same item. `expected` is a first attempt at a cold server. */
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
  private mostGoodStrikes = 0;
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
    if (this.successes > 0 && before.failures < this.fewestFailures) {
      attempt.history = { ...NO_HISTORY, failures };
      const areCutsMistaken = ++this.expectedFailures >= PROOF.expectedFailures && !isProbe;
      return { fault: "expected", areCutsMistaken, isNewItem: false, isStrike: false };
    }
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
    const isNewItem = !overtaken && attempt.serial > this.newestSuccess && before.successes !== this.successes;
    return { fault, areCutsMistaken, isNewItem, isStrike };
  }
}
