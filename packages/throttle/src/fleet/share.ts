// One member's share of one ceiling. The invariant is:
//
//     for each member   max(share in force, what it has in use)  <=  its claim in the ledger
//     in the ledger     sum of the claims                        <=  the ceiling
//
// so the shares in force never add up to more than the ceiling. It holds through
//
//     joins       A member starts with nothing. A share rises only after the ledger has raised the claim.
//     cuts        A share falls before the report that lowers the claim leaves, so a lost answer errs low.
//     deaths      A claim outlives the member's lease by a whole window. A member whose lease ran out asks again.
//     restarts    A ledger that may have lost claims raises none until every member has had time to report.
//     cut links   While the store is away, a share stays as it is, and each report claims it again.
//
// A member that alone is cut off for longer than its lease is taken for dead, and passes the ceiling by its share.
//
// Who gets how much is max-min fairness, found over a few reports. Members that need less than the level get what
// they need, and the others get the level:
//
//     level = (ceiling - what is set aside for modest members) / hungry members
//
// A call that costs more than the level has the rest set aside for it, and members with such calls take turns.
import type { Amount, Summary } from "./store.js";

/** The ledger counts in thousandths, so that its sums are exact. */
const SCALE = 1000;
/** An idle member keeps this part of an even share, or one call if that takes no more than `most` of an even share. */
const RESERVE = { usual: 0.1, most: 0.5 };
/** A member that was held back asks for this many times what it has just used. */
const GROWTH = 4;
/** A member that lacks what is due to it asks more often for this long. */
const EAGER_MS = 2000;
/** A hungry member acts at once on a level that has moved by this share, and by a call. */
const NOTABLE_MOVE = 0.1;

const scaled = (value: number): number => Math.ceil(value * SCALE);

/** What is limited: the cost in a window, or the calls in flight. */
export interface Meter {
  readonly limit: number;
  /** The part of `limit` that this process may use. */
  share: number;
  usedAt(now: number): number;
  /** How long a call that leaves now goes on counting. */
  readonly countsForMs: number;
  /** When all that is in use will have stopped counting, if that is known. */
  readonly emptyAt: number;
}

/** What a share needs to know of its member. */
export interface Circumstances {
  now: number;
  queued: number;
  members: number;
  leaseMs: number;
  isAway: boolean;
}

export class Share {
  private level: number;
  private areOthersShort = false;
  /** The cost of the latest call to ask. */
  private cost = 1;
  private wasHeldBack = false;
  private usedAtReport = 0;
  private peakUsed = 0;
  private hasSent = false;
  private isTurnOver = false;
  private hasLevelMoved = false;
  private shortSince = -Infinity;
  /** What the last report said. */
  private said = { isHungry: false, isShort: false, setAside: 0, due: 0 };

  constructor(
    private readonly name: string,
    private readonly meter: Meter,
  ) {
    this.level = meter.limit;
    meter.share = 0;
  }

  /** When a report is worth sending ahead of the next heartbeat, so that a share changes hands with little loss. */
  reportAt(now: number): number {
    const { isHungry, isShort } = this.said;
    const wantsMore = this.wasHeldBack && !isHungry && !isShort;
    const isOwed = isShort && this.cost <= this.level && now - this.shortSince < EAGER_MS;
    if (wantsMore || isOwed || this.hasLevelMoved) return now;
    const hasSurplus = this.areOthersShort && this.usedAtReport > this.meter.share;
    return this.isYielding || hasSurplus ? this.meter.emptyAt : Infinity;
  }

  private get isYielding(): boolean {
    return this.isTurnOver && this.areOthersShort;
  }

  /** Whether a call could ever go under the share in force. */
  covers(cost: number): boolean {
    return cost <= this.meter.share;
  }

  /** Takes note of the call that is next, and says whether it fits now. */
  offer(now: number, cost: number): boolean {
    this.cost = cost || this.cost;
    const fits = this.meter.usedAt(now) + cost <= this.meter.share;
    this.wasHeldBack ||= !fits;
    return fits;
  }

  granted(now: number): void {
    this.hasSent = true;
    this.peakUsed = Math.max(this.peakUsed, this.meter.usedAt(now));
  }

  /** Lowers the share to what is due, and returns this ceiling's part of a report. */
  report({ now, queued, members, leaseMs, isAway }: Circumstances): Record<string, Amount> {
    const { meter, name, cost, level } = this;
    const used = meter.usedAt(now);
    const demand = this.demand(used, queued, members);
    const isHungry = demand > level && (queued > 0 || this.hasSent);
    const isOversized = isHungry && cost > level;
    this.isTurnOver = isOversized && (this.isTurnOver || this.hasSent);
    const inWholeCalls = Math.floor(level / cost) * cost;
    const due = this.isYielding ? 0 : isOversized ? cost : Math.min(demand, inWholeCalls);
    // What rounding leaves over goes to whoever asks first, for as long as nobody lacks what is due.
    const most = Math.min(meter.limit, isHungry && !isOversized && !this.areOthersShort ? due + cost : due);
    const setAside = isHungry ? Math.max(0, due - level) : due;
    if (!isAway) meter.share = Math.min(meter.share, most);

    if (!this.said.isShort) this.shortSince = now;
    this.said = { isHungry, isShort: queued > 0 && meter.share < due, setAside, due };
    this.isTurnOver &&= used > 0;
    this.wasHeldBack = this.hasSent = false;
    this.usedAtReport = this.peakUsed = used;
    return {
      [name]: {
        value: scaled(Math.max(meter.share, used)),
        forMs: Math.ceil(leaseMs + meter.countsForMs),
        raise: { least: scaled(cost), most: scaled(most), limit: scaled(meter.limit) },
      },
      [`${name} hungry`]: { value: +isHungry, forMs: leaseMs },
      [`${name} short`]: { value: +this.said.isShort, forMs: leaseMs },
      [`${name} set aside`]: { value: scaled(setAside), forMs: leaseMs },
    };
  }

  /** Takes the answer to `asked`, the last report. */
  read(asked: Record<string, Amount>, { held, sums }: Summary): void {
    const { meter, name, said } = this;
    const granted = Math.min(held[name] ?? 0, asked[name]?.raise?.most ?? 0) / SCALE;
    meter.share = Math.min(meter.limit, Math.max(meter.share, granted));
    const setAside = (sums[`${name} set aside`] ?? 0) / SCALE - (said.isHungry ? 0 : said.setAside);
    const hungry = (sums[`${name} hungry`] ?? 0) + +!said.isHungry;
    const level = Math.max(0, meter.limit - setAside) / hungry;
    this.hasLevelMoved = said.isHungry && Math.abs(level - this.level) >= Math.max(this.cost, NOTABLE_MOVE * level);
    this.level = level;
    this.areOthersShort = (sums[`${name} short`] ?? 0) > +said.isShort;
    said.isShort &&= meter.share < said.due;
  }

  /** Gives the share up. What is in use stays claimed for as long as it counts, and `leaseMs` more. */
  leave(now: number, leaseMs: number): Record<string, Amount> {
    const { meter } = this;
    meter.share = 0;
    const leftMs = leaseMs ? leaseMs + meter.countsForMs : Math.max(0, meter.emptyAt - now);
    return { [this.name]: { value: scaled(meter.usedAt(now)), forMs: Math.ceil(leftMs) } };
  }

  private demand(used: number, queued: number, members: number): number {
    const { cost } = this;
    const evenShare = this.meter.limit / members;
    const reserve = cost > RESERVE.most * evenShare ? 0 : Math.max(cost, RESERVE.usual * evenShare);
    const growth = this.wasHeldBack ? GROWTH * Math.max(0, this.peakUsed - this.usedAtReport) : 0;
    return Math.ceil((Math.max(this.peakUsed, used + queued * cost) + growth + reserve) / cost) * cost;
  }
}
