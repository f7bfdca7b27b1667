import type { History } from "./control/types.js";
import type { Ticket } from "./lane-types.js";
import { Link, List } from "./list.js";
import { Queue } from "./queue.js";

/**
 * What one lane has queued or in flight for one key. While anything is queued, the flow itself waits in one list: its
 * gate's, or its lane's if the lane is full. So a call takes both slots at once, and never holds one while it waits.
 */
export class Flow extends Link {
  readonly queue = new Queue();
  inFlight = 0;

  constructor(
    readonly lane: LaneSlots,
    readonly key: string,
    /** Puts the flow back in turn at its gate. */
    readonly resume: () => void,
  ) {
    super();
  }
}

/** One lane's ceiling on calls in flight, shared between its keys. */
export class LaneSlots {
  readonly flows = new Set<Flow>();
  /** Only tickets that have failed are here, so that a call that succeeds at once pays nothing. */
  readonly histories = new WeakMap<Ticket, History>();
  readonly stalled = new WeakSet<Ticket>();
  inFlight = 0;
  queued = 0;
  // In plain turns a slow key would end up with every slot, since it keeps each for longer. So the flows that hold less
  // than an even share go first.
  private readonly underShare = new List<Flow>();
  private readonly overShare = new List<Flow>();

  constructor(
    readonly concurrency: number,
    /** Whether `maxQueue` applies. */
    readonly bounded: boolean,
  ) {}

  get isFull(): boolean {
    return this.inFlight >= this.concurrency;
  }

  /** Makes `flow` wait for a slot. */
  park(flow: Flow): void {
    const list = flow.inFlight * this.flows.size < this.concurrency ? this.underShare : this.overShare;
    if (flow.list !== list) list.push(flow);
  }

  /** Offers the slot that `freed` gave up to the flows that wait for one. */
  passOn(freed: Flow): void {
    if (!this.underShare.first && !this.overShare.first) return;
    if (freed.queue.size) this.park(freed);
    while (!this.isFull) {
      const flow = this.underShare.first ?? this.overShare.first;
      if (!flow) return;
      flow.resume();
    }
  }
}
