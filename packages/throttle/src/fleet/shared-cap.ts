// Passes on caps on the calls in flight. Members that compete for a server's workers end up with uneven caps, so each
// moves its own a step towards the mean at every report. A member that has met no pushback goes by that mean.
import type { Report, Summary } from "./store.js";
import type { Context, Topic } from "./topic.js";

/**
 * Until its first heartbeat, the nth member to start has these calls over n² in flight, and at least one. If each began
 * as a lone throttle does, a fleet that starts together would meet a limit with all those calls at once.
 */
const OPENING_CALLS = 8;

export class SharedCap implements Topic {
  /** The most calls in flight that the others' experience allows this member. */
  limit = Infinity;
  private openingUntil: number | undefined;

  /** A `rate` ceiling already bounds how the fleet starts, so it needs no slow opening. */
  constructor(hasRateCeiling: boolean) {
    this.openingUntil = hasRateCeiling ? -Infinity : undefined;
  }

  hasNews(): boolean {
    return false;
  }

  storeWentAway(): void {
    this.limit = Infinity;
  }

  report({ governor, load, leaseMs }: Context, { amounts }: Report): void {
    const { cap } = governor.concurrency;
    if (!load.queued || cap === Infinity) return;
    amounts.push({ name: "capped", value: 1, forMs: leaseMs }, { name: "caps", value: Math.ceil(cap), forMs: leaseMs });
  }

  read({ now, governor, heartbeatMs }: Context, { sums }: Summary): void {
    const { concurrency } = governor;
    // Under the fleet's pace, pushback is put down to the rate.
    const meanCap = sums.capped && governor.rate.perMs === Infinity ? (sums.caps ?? 0) / sums.capped : Infinity;
    if (meanCap < Infinity && concurrency.cap < Math.floor(meanCap)) concurrency.cap++;
    else if (concurrency.cap > Math.ceil(meanCap)) concurrency.cap--;
    // One slot more than the others lets it find a cap of its own.
    const inherited = governor.pushedBackAt === -Infinity ? Math.ceil(meanCap) + 1 : Infinity;
    this.openingUntil ??= now + heartbeatMs / 2;
    const opening = now < this.openingUntil ? Math.ceil(OPENING_CALLS / (sums.queueing || 1) ** 2) : Infinity;
    this.limit = Math.min(inherited, opening);
  }
}
