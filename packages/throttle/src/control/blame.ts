// Tells an item's own failures from the server's. Only different items are evidence about the server:
//
// - An item that meets pushback again, with another's success in between, gets a strike. With enough it is a bad item.
// - While refused items are turning out to be bad ones, it takes two new ones in a row to show a limit.
// - If items keep failing and no refused item has ever succeeded later, the pushback is about items, and not load.
// - If only retries have ever succeeded, the server fails every item's first attempts, as a cold cache does.
//
// It also chooses the next item to send, so that the answer shows whose fault a failure was.
import type { Verdict } from "../lane-types.js";
import { type Attempt, type Choice, type History, type Load, losesItem } from "./types.js";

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
/** Where refused items are bad ones, this many new ones with no success between them show a limit. */
const REFUSED_IN_A_ROW = 2;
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
  symptom: undefined,
};

export interface Finding {
  /**
   * Whose fault the failure is. `doubtful` is pushback that may well be the item's. `expected` is an attempt that a
   * cold server fails for every item.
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
  /** On a server that has a real limit too, a bad item has had a strike, and no refused item has succeeded since. */
  private areRefusedItemsBad = false;
  /** The items that have had their first pushback since the last success. */
  private newlyRefused = 0;
  /** An item has been refused again, and only an untried one can show whose fault that is. */
  private needsUntried = false;
  /** Nothing has succeeded since an error. Retries would use up their attempts before an outage was noticed. */
  private isFailing = false;

  private get isPushbackAboutItems(): boolean {
    return !this.hasRelented && this.fairStrikes >= PROOF.strikes;
  }

  private get strikesOfBadItem(): number {
    return this.hasRelented ? STRIKES.least + STRIKES.perGoodStrike * this.mostGoodStrikes : 1;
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

  /** Which item a probe takes just before giving up: each in turn, and first the untried ones, from both ends. */
  lastChanceChoice(failedProbes: number, load: Load): Choice {
    if (!load.untried) return "next";
    return failedProbes % 2 ? "first-untried" : "last-untried";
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
    this.newlyRefused = 0;
    this.areRefusedItemsBad &&= !history.pushedBack;
    this.newestSuccess = Math.max(this.newestSuccess, serial);
    this.mostGoodStrikes = Math.max(this.mostGoodStrikes, history.strikes);
    this.hasRelented ||= history.pushedBack;
    this.fewestFailures = Math.min(this.fewestFailures, history.failures);
  }

  /** Counts a failure, and gives its attempt a new history. */
  failed(attempt: Attempt, verdict: Verdict, pushedBack: boolean, isProbe: boolean): Finding {
    const before = attempt.history ?? NO_HISTORY;
    // No item has succeeded with so few failures behind it, so this one was not expected to.
    if (this.successes > 0 && before.failures < this.fewestFailures) {
      attempt.history = { ...NO_HISTORY, failures: before.failures + 1 };
      const areCutsMistaken = ++this.expectedFailures >= PROOF.expectedFailures && !isProbe;
      return { fault: "expected", areCutsMistaken, isNewItem: false, isStrike: false };
    }
    const after = this.historyAfter(attempt, verdict, pushedBack, isProbe);
    attempt.history = after;
    const isStrike = after.strikes > before.strikes;
    const hasStruckOut = after.strikes >= this.strikesOfBadItem;
    if (isStrike && after.failures >= FAIR_ATTEMPT) this.fairStrikes++;
    if (isStrike && hasStruckOut && this.hasRelented) this.areRefusedItemsBad = true;
    if (pushedBack && !isProbe && !before.pushedBack) this.newlyRefused++;

    const areCutsMistaken = pushedBack && this.isPushbackAboutItems;
    const isDoubtful = this.isDoubtful(before, pushedBack && !isProbe && !losesItem(attempt, verdict));
    const fault = areCutsMistaken || hasStruckOut ? "item" : isDoubtful ? "doubtful" : "server";
    if (fault === "server" || before === this.lastEvidence) this.lastEvidence = after;
    if (fault === "server") this.isFailing ||= !pushedBack;
    else this.needsUntried ||= pushedBack;
    // It counts toward an outage once after each success, unless a call that left after it has succeeded.
    const isNewItem = !after.isSuspect && attempt.serial > this.newestSuccess && before.successes !== this.successes;
    return { fault, areCutsMistaken, isNewItem, isStrike };
  }

  private historyAfter(attempt: Attempt, verdict: Verdict, pushedBack: boolean, isProbe: boolean): History {
    const before = attempt.history ?? NO_HISTORY;
    // A call that was sent after this item's earlier failure has succeeded, so the server was open in between.
    const isOvertaken = before.serial < this.newestSuccess;
    // A probe is sent into trouble, so it gets no strike.
    const strikes = before.strikes + (isOvertaken && before.pushedBack && pushedBack && !isProbe ? 1 : 0);
    // Under a real limit it is usual to be refused and overtaken, once or twice.
    const standsOut = isOvertaken && (!before.pushedBack || strikes > 1 || !this.hasRelented);
    const symptom = verdict.fromGateway ? "gateway" : verdict.kind;
    return {
      failures: before.failures + 1,
      serial: isOvertaken ? attempt.serial : Math.min(before.serial, attempt.serial),
      successes: this.successes,
      // A bad item fails in the same way each time, so a new symptom clears it.
      isSuspect: attempt.isCopy || (symptom === before.symptom && (before.isSuspect || standsOut)),
      strikes,
      pushedBack,
      symptom,
    };
  }

  /**
   * Whether an item with this history may well have failed through its own fault, though that is not yet proven.
   * `canWaitAndSee`: it met pushback while the server was open, and a retry can show whose fault that was.
   */
  private isDoubtful(before: History, canWaitAndSee: boolean): boolean {
    if (canWaitAndSee && this.areRefusedItemsBad) return before.pushedBack || this.newlyRefused < REFUSED_IN_A_ROW;
    return before.pushedBack && (before.strikes > 0 || before === this.lastEvidence);
  }
}
