import { noop } from "@dogged/internal";
import { Governor } from "./control/governor.js";
import { GaveUpError, PausedError } from "./errors.js";
import type { LaneQueue } from "./lane.js";
import type { ThrottleStatus, Ticket } from "./lane-types.js";
import type { Line, Waiter } from "./line.js";
import { Link, List } from "./list.js";
import type { Settings } from "./options.js";
import { RateWindow } from "./rate-window.js";
import { Slot } from "./slot.js";

/** The queue and the timer of one key. The ceilings and the governor say when a call may go; this lets it. */
export class Gate extends Link {
  readonly lines = new Map<LaneQueue, Line>();
  /** Lines that wait for this gate, in turn. */
  readonly ready = new List<Line>();
  readonly windows: readonly RateWindow[];
  readonly governor: Governor;
  inFlight = 0;
  queued = 0;
  fresh = 0;
  granted = 0;
  queuedBounded = 0;
  idleSince = 0;
  private reason: ThrottleStatus["reason"] = undefined;
  /** No queued ticket's `maxWaitMs` is below this, which spares a search at each pause. */
  private leastPatience = Infinity;
  private pumpedAt = 0;
  private wakeAt = Infinity;
  private cancelTimer = noop;

  constructor(
    readonly key: string,
    readonly settings: Settings,
    private readonly idle: List<Gate>,
  ) {
    super();
    this.windows = settings.rates.map(({ limit, perMs }) => new RateWindow(limit, perMs));
    this.governor = new Governor(settings, this);
  }

  /** Forgetting this gate before then would break a pause or a ceiling. */
  get owesUntil(): number {
    return Math.max(this.governor.pausedUntil, ...this.windows.map((window) => window.emptyAt));
  }

  enter(line: Line, waiter: Waiter): void {
    line.add(waiter);
    this.leastPatience = Math.min(this.leastPatience, waiter.ticket.maxWaitMs);
    const { pausedUntil } = this.governor;
    // While a call has to end first, one more in the queue changes nothing.
    if (this.reason === "concurrency" && this.wakeAt === Infinity && pausedUntil <= this.pumpedAt) return;
    const now = this.settings.clock.now();
    const pauseMs = pausedUntil - now;
    if (pauseMs > waiter.ticket.maxWaitMs) {
      line.remove(waiter);
      line.closeIfEmpty();
      waiter.reject(new PausedError(pauseMs));
    }
    this.pump(now);
  }

  /** Turns away the tickets that cannot sit out the pause in force. */
  enforcePatience(now: number): void {
    const pauseMs = this.governor.pausedUntil - now;
    if (pauseMs <= this.leastPatience) return;
    this.leastPatience = pauseMs;
    this.reject(new PausedError(pauseMs), (ticket) => pauseMs > ticket.maxWaitMs);
  }

  /** Lets through all that may go now, and sets the timer for the rest. */
  pump(now = this.settings.clock.now()): void {
    const { governor } = this;
    let opensAt = Infinity;
    this.reason = undefined;
    this.pumpedAt = now;
    if (this.queued && now < governor.outage.givenUpUntil) {
      this.reject(new GaveUpError(governor.outage.failingForMs(now)), () => true);
    }
    for (let line = this.ready.first; line; line = this.ready.first) {
      if (line.lane.full) {
        line.lane.park(line);
        continue;
      }
      const waiter = line.pick(governor.choice);
      opensAt = this.opensAt(now, waiter);
      if (opensAt > now) break;
      opensAt = Infinity;
      line.remove(waiter);
      if (line.queued && this.ready.size > 1) this.ready.push(line);
      waiter.resolve(new Slot(line, waiter, now));
    }
    this.wake(now, opensAt);
    if (!this.lines.size && !this.list) {
      this.idleSince = now;
      this.idle.push(this);
    }
  }

  status(): ThrottleStatus {
    const { governor, settings } = this;
    const pauseMs = governor.pausedUntil - settings.clock.now();
    const ceilings = settings.rates.map(({ limit, perMs, cost }) => (cost ? Infinity : (limit * 1000) / perMs));
    return {
      inFlight: this.inFlight,
      queued: this.queued,
      limit: governor.limit,
      rate: Math.min(governor.rate, ...ceilings),
      pausedUntil: pauseMs > 0 ? Math.ceil(Date.now() + pauseMs) : undefined,
      reason: this.queued ? (this.reason ?? "concurrency") : undefined,
    };
  }

  private opensAt(now: number, { ticket, costs }: Waiter): number {
    let at = this.governor.opensAt(now, ticket.unrepeatable);
    if (at > now) {
      this.reason = this.governor.reason;
      return at;
    }
    for (let i = 0; i < costs.length; i++) {
      at = Math.max(at, (this.windows[i] as RateWindow).opensAt(now, costs[i] as number));
    }
    if (at > now) this.reason = "rate";
    return at;
  }

  private reject(reason: unknown, applies: (ticket: Ticket) => boolean): void {
    for (const line of this.lines.values()) line.reject(reason, applies);
  }

  private wake(now: number, at: number): void {
    // A timer that is early costs one idle pump, which is less than setting a new one for each call.
    if (at === this.wakeAt || (at > this.wakeAt && this.queued)) return;
    this.cancelTimer();
    this.wakeAt = at;
    if (at === Infinity) return;
    this.cancelTimer = this.settings.clock.startTimer(at - now, () => {
      this.wakeAt = Infinity;
      this.pump();
    });
  }
}
