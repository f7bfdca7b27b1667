import { noop } from "@dogged/internal";
import { Ceilings } from "../ceilings.js";
import type { Governor } from "../control/governor.js";
import type { Attempt, Load } from "../control/types.js";
import { StoreError } from "../errors.js";
import type { Verdict } from "../lane-types.js";
import type { Settings } from "../options.js";
import { Announcements } from "./announcements.js";
import { LearnedLimits } from "./learned-limits.js";
import { type Meter, Share } from "./share.js";
import type { Report, Store, Summary } from "./store.js";

/** The time between reports. It grows with the fleet, to spare the store, and is longest for an idle member.
 * It is shorter while a share changes hands, and shortest for news from the server. */
const BEAT = { leastMs: 250, perMemberMs: 10, mostMs: 1000, eagerMs: 50, urgentMs: 20 };
/** Heartbeats vary by this share, or members that take turns would ask in waves and leave the limit unused between. */
const JITTER = 0.2;
/** A member that has not reported for this long is taken for dead. */
const LEASE_MS = 3000;
/** With no call for this long, a member reports less often. It leaves later on, if its process has many members. */
const IDLE = { slowMs: 5000, leaveMs: 300_000, manyMembers: 16 };
/** How long calls wait for a store that has never answered, and for one that is away while they have no share. */
const PATIENCE_MS = { neverAnswered: 4500, usual: 60_000 };

/** The gate that a member serves. */
export interface Client extends Load {
  readonly key: string;
  readonly settings: Settings;
  readonly governor: Governor | undefined;
  pump(): void;
  storeChanged(error: StoreError | undefined): void;
}

/** What the members on one store have in common. */
export interface Membership {
  readonly store: Store;
  readonly size: number;
  hasAnswered: boolean;
  remove(member: Member): void;
}

/** One key of one process in a fleet. It reports to the store in the background, and no call waits for that. */
export class Member {
  readonly ceilings: Ceilings;
  hasLeft = false;
  private readonly id = crypto.randomUUID();
  /** One for each `rate` ceiling, in the order of a call's costs, and then one for `concurrency` if it was given. */
  private readonly shares: Share[];
  private readonly slots: Share | undefined;
  private readonly learned = new LearnedLimits();
  private announcements = new Announcements();
  private serial = 0;
  private answered = 0;
  private members = 1;
  private reportedAt = -Infinity;
  private usedAt: number;
  /** After this, what the store last said is too old to send on. */
  private freshUntil = -Infinity;
  private away: { since: number; error: StoreError } | undefined = undefined;
  private jitter = 1;
  private isExchanging = false;
  private wakeAt = Infinity;
  private cancelTimer = noop;

  constructor(
    private readonly membership: Membership,
    public client: Client,
  ) {
    const { settings } = client;
    this.usedAt = settings.clock.now();
    this.ceilings = new Ceilings(settings);
    const names = ceilingNames(settings);
    this.shares = this.ceilings.windows.map((window, index) => new Share(names[index] as string, window));
    this.slots = settings.isConcurrencyShared ? new Share("concurrency", this.slotMeter()) : undefined;
    if (this.slots) this.shares.push(this.slots);
  }

  private get beatMs(): number {
    return Math.min(BEAT.mostMs, Math.max(BEAT.leastMs, BEAT.perMemberMs * this.members));
  }

  /** An idle member stays only for its reserve, which carries its next calls if the store is away by then. */
  private get staysIdleMs(): number {
    if (!this.shares.length || !this.membership.hasAnswered) return IDLE.slowMs;
    return this.membership.size > IDLE.manyMembers ? IDLE.leaveMs : Infinity;
  }

  /** Turns to another gate, which has yet to hear what the fleet knows. */
  serve(client: Client): void {
    if (client === this.client) return;
    this.client = client;
    this.freshUntil = -Infinity;
    this.announcements = new Announcements();
  }

  /** Whether the fleet holds the next call back until a call ends or the store answers. The windows are apart. */
  holds(now: number, costs: readonly number[]): boolean {
    this.usedAt = now;
    let hasSlot = true;
    for (const [index, share] of this.shares.entries()) {
      if (!share.offer(now, costs[index] ?? 1) && share === this.slots) hasSlot = false;
    }
    const isStale = this.away ? !this.membership.hasAnswered : now > this.freshUntil;
    this.schedule(now, isStale && !this.away);
    return this.hasLeft || isStale || !hasSlot || this.client.inFlight >= this.learned.concurrency;
  }

  /** The error for a call that would wait for the store in vain. */
  refusalOf(now: number, costs: readonly number[]): StoreError | undefined {
    if (!this.away) return undefined;
    if (this.hasLeft) return this.away.error;
    const { giveUpAfterMs, firstAnswerTimeoutMs } = this.client.settings;
    const { hasAnswered } = this.membership;
    if (hasAnswered && this.shares.every((share, index) => share.covers(costs[index] ?? 1))) return undefined;
    const patienceMs = hasAnswered
      ? (giveUpAfterMs ?? PATIENCE_MS.usual)
      : (firstAnswerTimeoutMs ?? giveUpAfterMs ?? PATIENCE_MS.neverAnswered);
    return now - this.away.since >= patienceMs ? this.away.error : undefined;
  }

  granted(now: number): void {
    for (const share of this.shares) share.granted(now);
  }

  /** The verdict as the governor should hear it. */
  apportion(now: number, verdict: Verdict): Verdict {
    return this.announcements.apportion(now, verdict);
  }

  /** Call it after the governor has had the verdict. */
  ended(now: number, attempt: Attempt, verdict: Verdict | undefined): void {
    const { governor } = this.client;
    this.usedAt = now;
    if (governor && verdict) {
      this.learned.ended(now, governor, attempt, verdict);
      this.announcements.ended(now, governor);
    }
    this.schedule(now);
  }

  /** Gives its shares back, and turns all later calls away. It never rejects: a claim that stays will expire. */
  async leave(): Promise<void> {
    const { client, membership } = this;
    const now = client.settings.clock.now();
    this.hasLeft = true;
    this.away = { since: now, error: new StoreError("The throttle's store is closed") };
    this.cancelTimer();
    membership.remove(this);
    if (client.queued) client.pump();
    if (!this.serial) return;
    const report = this.newReport();
    for (const share of this.shares) Object.assign(report.amounts, share.leave(now, client.inFlight ? LEASE_MS : 0));
    if (client.governor) this.announcements.report(now, client.governor, report);
    await membership.store.exchange(client.key, report).catch(noop);
  }

  private slotMeter(): Meter {
    const inFlight = (): number => this.client.inFlight;
    return {
      limit: this.ceilings.concurrency,
      share: 0,
      countsForMs: 0,
      usedAt: inFlight,
      get emptyAt() {
        return inFlight() ? Infinity : -Infinity;
      },
    };
  }

  private isIdleFor(now: number, ms: number): boolean {
    return !this.client.inFlight && !this.client.queued && now - this.usedAt >= ms;
  }

  /** Sets the timer for the next report, or brings it forward. */
  private schedule(now: number, isUrgent = false): void {
    if (this.isExchanging || this.hasLeft) return;
    const usualMs = this.isIdleFor(now, IDLE.slowMs) ? BEAT.mostMs : this.beatMs * this.jitter;
    let at = this.reportedAt + (this.away ? BEAT.leastMs : usualMs);
    if (!this.away) {
      if (isUrgent || this.learned.hasNews || this.announcements.hasNews) at = now;
      for (const share of this.shares) at = Math.min(at, Math.max(share.reportAt(now), this.reportedAt + BEAT.eagerMs));
    }
    at = Math.max(at, now, this.reportedAt + BEAT.urgentMs);
    if (at >= this.wakeAt) return;
    this.cancelTimer();
    this.wakeAt = at;
    this.cancelTimer = this.client.settings.clock.startTimer(at - now, () => this.beat());
  }

  private async beat(): Promise<void> {
    const { clock } = this.client.settings;
    const sentAt = clock.now();
    if (this.isIdleFor(sentAt, this.staysIdleMs)) return this.leave();
    this.wakeAt = Infinity;
    this.reportedAt = sentAt;
    this.jitter = 1 + JITTER * (2 * Math.random() - 1);
    this.isExchanging = true;
    const report = this.report(sentAt);
    try {
      const summary = await this.membership.store.exchange(this.client.key, report);
      if (!this.hasLeft) this.read(clock.now(), report, summary);
    } catch (cause) {
      if (!this.hasLeft) this.failed(sentAt, cause);
    }
    this.isExchanging = false;
    this.client.pump();
    this.schedule(clock.now());
  }

  private newReport(): Report {
    return { member: this.id, serial: ++this.serial, answered: this.answered, amounts: {}, counts: {}, notes: {} };
  }

  private report(now: number): Report {
    const { queued, inFlight, governor } = this.client;
    const report = this.newReport();
    report.amounts.members = { value: 1, forMs: LEASE_MS };
    report.amounts.active = { value: +(queued + inFlight > 0), forMs: LEASE_MS };
    const circumstances = { now, queued, members: this.members, leaseMs: LEASE_MS, isAway: !!this.away };
    for (const share of this.shares) Object.assign(report.amounts, share.report(circumstances));
    if (governor) {
      this.learned.report(now, governor, queued > 0, LEASE_MS, report);
      this.announcements.report(now, governor, report);
    }
    return report;
  }

  private read(now: number, report: Report, summary: Summary): void {
    const { client } = this;
    this.membership.hasAnswered = true;
    this.answered = report.serial;
    this.members = summary.sums.members ?? 1;
    const active = (summary.sums.active ?? 0) + +!report.amounts.active?.value;
    // A member that reports slowly may have missed a pause, so it asks before it sends again.
    this.freshUntil = this.reportedAt + (this.isIdleFor(now, IDLE.slowMs) ? BEAT.leastMs : LEASE_MS);
    for (const share of this.shares) share.read(report.amounts, summary);
    if (client.governor) {
      this.learned.read(now, client.governor, this.beatMs, summary);
      this.announcements.read(now, client.governor, client, active, summary);
    }
    if (this.away) client.storeChanged(undefined);
    this.away = undefined;
  }

  private failed(since: number, cause: unknown): void {
    const problem = this.membership.hasAnswered ? "is away" : "was never reached";
    const error = new StoreError(`The throttle's store ${problem}: ${(cause as Error)?.message ?? cause}`, { cause });
    if (!this.away) this.client.storeChanged(error);
    this.away = { since: this.away?.since ?? since, error };
  }
}

/** What the `rate` ceilings are called in the ledger. The limit is left out, so that it can change in a rolling deploy. */
function ceilingNames({ rates }: Settings): string[] {
  const kinds = rates.map(({ cost, perMs }) => `${cost ? "cost" : "calls"}/${perMs}`);
  return kinds.map((kind, index) => `${kind}#${kinds.slice(0, index).filter((other) => other === kind).length}`);
}
