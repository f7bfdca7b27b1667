import { noop } from "@dogged/internal";
import type { Choice, History } from "./control/types.js";
import type { Permit, Ticket } from "./lane-types.js";
import { Link, List } from "./list.js";

/** The search for the most-tried item looks at no more retries than this. */
const LONGEST_SEARCH = 256;

/** A ticket in a queue. */
export class Waiter extends Link {
  unlisten = noop;
  readonly isRetry: boolean;

  constructor(
    readonly ticket: Ticket,
    readonly costs: readonly number[],
    readonly history: History | undefined,
    readonly resolve: (permit: Permit) => void,
    readonly reject: (reason: unknown) => void,
  ) {
    super();
    this.isRetry = !!(history || ticket.attempts);
  }
}

/** Tickets that wait their turn. Retries go before new work; otherwise first come, first served. */
export class Queue {
  private readonly retries = new List<Waiter>();
  private readonly untried = new List<Waiter>();
  /** Retries of attempts that stalled. They would hold their slots for long again, so they go after new work. */
  private readonly stalled = new List<Waiter>();

  get size(): number {
    return this.retries.size + this.untried.size + this.stalled.size;
  }

  add(waiter: Waiter, hasStalled: boolean): void {
    (hasStalled ? this.stalled : waiter.isRetry ? this.retries : this.untried).push(waiter);
  }

  /** The waiter that `choice` asks for, or else the next in turn. The queue must not be empty. */
  pick(choice: Choice): Waiter {
    const next = (this.retries.first ?? this.untried.first ?? this.stalled.first) as Waiter;
    if (choice === "next") return next;
    if (choice === "first-untried") return this.untried.first ?? next;
    if (choice === "last-untried") return this.untried.last ?? next;
    return this.mostTried() ?? next;
  }

  all(): Waiter[] {
    return [...this.retries, ...this.untried, ...this.stalled];
  }

  private mostTried(): Waiter | undefined {
    let most = this.retries.first;
    let other = most?.next;
    for (let looked = 0; other && looked < LONGEST_SEARCH; looked++, other = other.next) {
      if ((other.history?.failures ?? 0) > (most?.history?.failures ?? 0)) most = other;
    }
    return most;
  }
}
