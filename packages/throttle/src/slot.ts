import type { Attempt, History } from "./control/attempt.js";
import type { Permit, Ticket, Verdict } from "./lane-types.js";
import type { Line, Waiter } from "./line.js";

/** One attempt's place in a lane and at a gate, from the grant to the release. */
export class Slot implements Permit, Attempt {
  readonly unrepeatable: boolean;
  readonly crowd: number;
  history: History | undefined;
  readonly serial: number;
  sentAt: number;
  left = false;
  private released = false;
  private stamps: { at: number }[] | undefined = undefined;
  private readonly ticket: Ticket;
  private readonly costs: readonly number[];

  constructor(
    private readonly line: Line,
    { ticket, costs, history }: Waiter,
    now: number,
  ) {
    const { gate, lane } = line;
    this.ticket = ticket;
    this.costs = costs;
    this.unrepeatable = ticket.unrepeatable;
    this.history = history;
    this.sentAt = now;
    line.inFlight++;
    lane.inFlight++;
    this.crowd = ++gate.inFlight;
    this.serial = ++gate.granted;
    for (let i = 0; i < costs.length; i++) gate.windows[i]?.reserve(costs[i] as number);
    gate.governor.begin(now, this);
  }

  sent(): void {
    if (this.left || this.released) return;
    const { gate } = this.line;
    this.left = true;
    this.sentAt = gate.settings.clock.now();
    gate.governor.sent(this.sentAt);
    if (!this.costs.length) return;
    this.stamps = gate.windows.map((window, i) => window.spend(this.sentAt, this.costs[i] as number));
    // A full window may only now have a time to open.
    gate.pump(this.sentAt);
  }

  release(verdict?: Verdict): boolean {
    if (this.released) return false;
    this.released = true;
    const { line, costs } = this;
    const { gate, lane } = line;
    const now = gate.settings.clock.now();
    line.inFlight--;
    lane.inFlight--;
    gate.inFlight--;
    if (this.stamps) for (const stamp of this.stamps) stamp.at = Math.min(stamp.at, now);
    // With a verdict, a call that never said it left still counts: better under a ceiling than over it.
    else if (costs.length)
      for (const [i, window] of gate.windows.entries())
        verdict ? window.spend(now, costs[i] as number) : window.refund(costs[i] as number);
    const excused = gate.governor.end(now, this, verdict);
    if (this.history) lane.histories.set(this.ticket, this.history);
    line.closeIfEmpty();
    gate.enforcePatience(now);
    lane.passOn(line);
    gate.pump(now);
    return excused;
  }
}
