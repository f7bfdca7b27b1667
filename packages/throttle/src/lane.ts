import { aBoolean, aLimit, checkOptions, onAbort } from "@dogged/internal";
import { costsOf } from "./ceilings.js";
import { QueueFullError } from "./errors.js";
import type { Gates } from "./gates.js";
import { LaneSlots } from "./lane-slots.js";
import type { Lane, Permit, ThrottleStatus, Ticket } from "./lane-types.js";
import type { LaneOptions, Settings } from "./options.js";
import { Waiter } from "./queue.js";
import { combine } from "./status.js";

/** One user's calls, over all keys. It finds each ticket's gate. */
export class ThrottleLane implements Lane {
  private readonly slots: LaneSlots;
  private lastKey = "";

  constructor(
    private readonly settings: Settings,
    private readonly gates: Gates,
    options: LaneOptions,
  ) {
    checkOptions(options, { concurrency: aLimit, bounded: aBoolean });
    this.slots = new LaneSlots(options.concurrency ?? Infinity, options.bounded ?? false);
  }

  tryAcquire(ticket: Ticket): Permit | undefined {
    const { settings, slots } = this;
    // The user's `key` and `cost` are left to `acquire`, so that each is called once and its error is a rejection.
    if (ticket.signal?.aborted || settings.key || settings.rates.length) return undefined;
    this.lastKey = ticket.key;
    return this.gates.find(ticket.key)?.tryGrant(slots, ticket, costsOf(settings, ticket), slots.histories.get(ticket));
  }

  acquire(ticket: Ticket): Promise<Permit> {
    return new Promise((resolve, reject) => {
      const { settings, slots } = this;
      const { signal } = ticket;
      if (signal?.aborted) throw signal.reason;
      const waiter = new Waiter(ticket, costsOf(settings, ticket), slots.histories.get(ticket), resolve, reject);
      this.lastKey = this.keyOf(ticket);
      const gate = this.gates.open(this.lastKey);
      gate.enqueue(slots, waiter);
      if (!waiter.list) return;
      // A retry was let in once already.
      if (slots.bounded && !waiter.isRetry && gate.queuedBounded > settings.maxQueue) {
        gate.cancel(slots, waiter, new QueueFullError(settings.maxQueue));
      } else if (signal) waiter.unlisten = onAbort(signal, (reason) => gate.cancel(slots, waiter, reason));
    });
  }

  isPushingBack(ticket: Ticket): boolean {
    return this.gates.find(this.keyOf(ticket))?.isPushingBack() ?? false;
  }

  status(): ThrottleStatus {
    const { flows, inFlight, queued, concurrency } = this.slots;
    const keys = flows.size ? Array.from(flows, (flow) => flow.key) : [this.lastKey];
    const status = combine(keys.map((key) => this.gates.status(key)));
    const reason = queued ? (status.reason ?? "concurrency") : undefined;
    return { ...status, inFlight, queued, limit: Math.min(status.limit, concurrency), reason };
  }

  private keyOf(ticket: Ticket): string {
    return this.settings.key ? this.settings.key(...ticket.args) : ticket.key;
  }
}
