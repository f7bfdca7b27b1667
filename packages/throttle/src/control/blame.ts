// Tells an item's own failures from the server's. Only different items are evidence about the server:
//
// - An item that meets pushback again, with another's success in between, gets a strike. With enough it is a bad item.
// - If items keep failing and no refused item has ever succeeded later, the pushback is about items, and not load.
// - If only retries have ever succeeded, the server fails every item's first attempts, as a cold cache does.
//
// It also chooses the next item to send, so that the answer shows whose fault a failure was.
import type { Verdict } from "../lane-types.js";
import type { Attempt, Choice, History, Load } from "./types.js";

/**
 * Strikes that make a bad item: `least`, plus `perGoodStrike` times the most that an item has had before succeeding.
 * Until some refused item has succeeded, one strike is enough.
 */
const STRIKES = { least: 3, perGoodStrike: 2 };
/** Every third attempt of an item waits one gap longer than the pace asks, so that the pace cannot always hit that item. */
const FAIR_ATTEMPT = 3;
/**
 * What proves that slowing down was a mistake: this many strikes from an item's first fair attempt on, or this many of
 * the failures that a cold server gives every item.
 */
const PROOF = { strikes: 3, expectedFailures: 4 };
/** After this many successes, even one refused item is waited for, since it may have been the one to fill a window. */
const TRUSTED_AFTER = 10;
/** The items that probes take after the first, in turn. Bad items tend to be neighbours, so both ends are tried. */
const PROBE_TURNS: Record<"mayBeCold" | "usual", readonly Choice[]> = {
  mayBeCold: ["most-tried", "last-untried"],
  usual: ["last-untried", "first-untried", "most-tried"],
};

export const isFairAttempt = (failures: number): boolean => (failures + 1) % FAIR_ATTEMPT === 0;

const NO_HISTORY: History = {
  failures: 0,
  serial: Infinity,
  successes: -1,
  isSuspect: false,
  strikes: 0,
  pushedBack: false,
};

export interface Finding {
  /**
   * Whose fault the failure is. `doubtful` is one more failure of the last item to be refused, or of one with a strike. `expected` is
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
  /** The server has accepted an item that it had refused. */
  hasRelented = false;
  private successes = 0;
  /** The fewest failures that any item had before its success. */
  private fewestFailures = Infinity;
  /** The highest serial to have succeeded. */
  private newestSuccess = 0;
  /** The most strikes that an item has had before its success. */
  private mostGoodStrikes = 0;
  /** The history of the last item whose failure was put down to the server. */
  private lastEvidence: History | undefined = undefined;
  private fairStrikes = 0;
  private expectedFailures = 0;
  /** An item has been refused again, and only an untried one can show whose fault that is. */
  private needsUntried = false;
  /** Nothing has succeeded since an error. Retries would use up their attempts before an outage was noticed. */
  private isFailing = false;

  private get isPushbackAboutItems(): boolean {
    return !this.hasRelented && this.fairStrikes >= PROOF.strikes;
  }

  /** Which queued item goes next, when it is not a probe. */
  get choice(): Choice {
    if (this.needsUntried || (this.isFailing && !this.fewestFailures)) return "first-untried";
    // Until it is known whether a refused item can ever succeed, the one that has failed most shows that soonest.
    return this.hasRelented || this.isPushbackAboutItems ? "next" : "most-tried";
  }

  /** Which item a probe takes, after `failedProbes`. The first is likeliest to succeed, so it can clear a suspect. */
  probeChoice(failedProbes: number): Choice {
    if (!failedProbes) return this.isPushbackAboutItems ? "most-tried" : "first-untried";
    const turns = this.fewestFailures ? PROBE_TURNS.mayBeCold : PROBE_TURNS.usual;
    return turns[(failedProbes - 1) % turns.length] as Choice;
  }

  /** Whether pushback is free, and does not use up one of its item's attempts. `isCrowded`: many items are at stake. */
  excuses({ kind }: Verdict, { fault, isStrike }: Finding, load: Load, isCrowded: boolean): boolean {
    if (fault === "expected") return false;
    // Between strikes nothing has got through, so the server may be shut. With nothing else to send, no one can tell.
    if (fault === "item") return !isStrike && load.untried > 0;
    const hasLimit = kind === "refusal" || this.hasRelented;
    const hasWorked = this.successes > (this.hasRelented || load.queued ? 0 : TRUSTED_AFTER);
    // The other calls in flight may have caused it.
    return isCrowded || (hasLimit && hasWorked) || (fault === "server" && load.inFlight > 0);
  }

  begin({ history }: Attempt, load: Load): void {
    this.needsUntried &&= !!history && load.untried > 0;
  }

  succeeded({ serial, history = NO_HISTORY }: Attempt): void {
    this.successes++;
    this.isFailing = false;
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
    const isStrike = isOvertaken && before.pushedBack && pushedBack && !isProbe;
    if (isStrike && failures >= FAIR_ATTEMPT) this.fairStrikes++;
    const strikes = before.strikes + (isStrike ? 1 : 0);
    const serial = isOvertaken ? attempt.serial : Math.min(before.serial, attempt.serial);
    // Under a real limit it is usual to be refused and overtaken, once or twice.
    const isSuspect =
      before.isSuspect || attempt.isCopy || (isOvertaken && (!before.pushedBack || strikes > 1 || !this.hasRelented));
    attempt.history = { failures, serial, successes: this.successes, isSuspect, strikes, pushedBack };

    const areCutsMistaken = pushedBack && this.isPushbackAboutItems;
    const badAt = this.hasRelented ? STRIKES.least + STRIKES.perGoodStrike * this.mostGoodStrikes : 1;
    const isBad = areCutsMistaken || strikes >= badAt;
    const isRepeat = before === this.lastEvidence;
    const fault = isBad ? "item" : before.pushedBack && (before.strikes > 0 || isRepeat) ? "doubtful" : "server";
    if (fault === "server" || isRepeat) this.lastEvidence = attempt.history;
    if (fault === "server") this.isFailing ||= !pushedBack;
    else this.needsUntried ||= pushedBack;
    // It counts toward an outage once after each success, unless a call that left after it has succeeded.
    const isNewItem = !isSuspect && attempt.serial > this.newestSuccess && before.successes !== this.successes;
    return { fault, areCutsMistaken, isNewItem, isStrike };
  }
}
