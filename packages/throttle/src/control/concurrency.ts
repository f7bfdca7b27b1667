import type { Attempt, Load } from "./attempt.js";
import { Knee } from "./knee.js";
import { Noise } from "./noise.js";

const START = 8;
const FRAGILE_START = 5;
/** A refusal comes quickly, so a long silence at the start means slow calls, and more may go. */
const SILENCE_MS = 400;
const SILENT_LIMIT = 64;
const SILENT_GAP_MS = 25;
/** Under this limit successes come so slowly that each counts for more in the wait to test a wall again. */
const LOW_LIMIT = 6;
/** By the number of strikes. Each cut that does not stop the overloads is deeper, to show soon whether any will. */
const CUTS = [1, 1, 0.85, 0.75];

/** How many calls may be in flight: the knee of the latency curve, kept under the wall where overloads begin. */
export class Concurrency {
  /** Slots open now. They open one by one up to the knee's level, so that a wall is met by a few calls, not a crowd. */
  limit: number;
  private readonly knee: Knee;
  private readonly overloads = new Noise(0.015, 1);
  /** Resets and timeouts are usually chance. */
  private readonly silences = new Noise(0.4, 6);
  private openedAt = -Infinity;
  private gliding = false;
  private unrepeatable = false;
  /** The least crowd that was overloaded, the successes to wait before it is tried again, and the last such wait. */
  private wall = Infinity;
  private wary = 0;
  private wariness = 0;
  private cutAfter = 0;
  private pardonedUpTo = 0;
  /** Calls turned away since the last cut. */
  private bunch = 0;
  /** The level held when the latest success was sent, to return to after an outage. */
  private healthy: number;
  private healthyWall = Infinity;

  constructor(private readonly ceiling: number) {
    this.limit = this.healthy = Math.min(FRAGILE_START, ceiling);
    this.knee = new Knee(this.limit);
  }

  get typicalMs(): number {
    return this.knee.typicalMs;
  }

  /** When another call may go; Infinity if one has to end first. */
  opensAt(now: number, load: Load, unrepeatable: boolean): number {
    const { knee } = this;
    this.unrepeatable = unrepeatable;
    if (!load.granted) {
      this.openedAt = now + SILENCE_MS;
      this.limit = this.healthy = Math.min(unrepeatable ? FRAGILE_START : START, this.ceiling);
      knee.restart(this.limit, 0);
    }
    if (load.inFlight < this.limit) return now;
    const silent = !knee.typicalMs && !this.cutAfter && load.granted === load.inFlight;
    const target = silent ? Math.min(unrepeatable ? START : SILENT_LIMIT, this.ceiling) : knee.level;
    if (load.inFlight >= target) return Infinity;
    const gapMs = silent ? SILENT_GAP_MS : this.gapMs(load);
    if (!this.gliding && !silent) this.openedAt = now - gapMs;
    if (this.openedAt + gapMs > now) return this.openedAt + gapMs;
    // Timers are coarse, so a little lost time is made up.
    this.openedAt = Math.max(this.openedAt + gapMs, now - 3);
    this.gliding = ++this.limit < target && !silent;
    if (silent) knee.restart(this.limit, 0);
    return load.inFlight < this.limit ? now : this.opensAt(now, load, unrepeatable);
  }

  succeeded(now: number, { serial, sentAt, crowd }: Attempt, load: Load): void {
    const { knee } = this;
    if (serial > this.cutAfter) {
      this.healthy = knee.held;
      this.healthyWall = this.wall;
    }
    const ceiling = this.wary > 0 ? this.wall - 1 : this.ceiling;
    this.wary -= this.unrepeatable ? 1 : Math.max(1, LOW_LIMIT / this.limit);
    // Where slots open slowly, a level is not judged before it is reached.
    if (this.limit < knee.level && (this.unrepeatable || this.nearWall)) knee.typicalMs ||= now - sentAt + 0.1;
    else knee.add(now - sentAt, crowd, serial, load.granted, ceiling);
    if (this.limit > knee.level) this.limit = knee.level;
    if (crowd > this.pastWall && serial > this.cutAfter) {
      this.wall = Infinity;
      this.wariness = 0;
    }
  }

  /** Takes an overload, or with `silent`, a call that got no answer. */
  failed({ unrepeatable, crowd, serial }: Attempt, silent: boolean, load: Load): void {
    const noise = silent ? this.silences : this.overloads;
    const costly = unrepeatable && !silent && !noise.proven;
    if ((noise.explains(serial) && !costly) || serial <= this.pardonedUpTo) return;
    if (serial > this.cutAfter) {
      // Calls sent together arrive in any order, so the later ones may have been ahead of it.
      this.wall = Math.max(crowd, load.inFlight + 1, Math.min(this.limit, crowd + load.granted - serial)) + 1;
      this.bunch = 0;
      if (noise.strike(this.wall - 1, serial - this.cutAfter)) {
        this.pardon(Math.min(noise.top, this.ceiling), load);
        return;
      }
      this.limit = Math.min(this.limit, Math.floor(this.wall * (CUTS[noise.strikes] ?? 0.7)));
      // A wall that costs rows is approached again from the last level that held, one slot at a time.
      if (costly) this.limit = Math.min(this.limit, this.knee.held);
      this.cutAfter = load.granted;
      this.wary = this.wariness = Math.min(Math.max(this.wariness * 3, costly ? 500 : 30), costly ? 5000 : 600);
    } else this.wary = Math.min(this.wary + 60, 5000);
    // Each call that is turned away takes its slot with it, which leaves as many as the server let in.
    this.wall = Math.max(2, this.wall - 1);
    if (++this.bunch > 2 + this.wall / 5) noise.burst(this.wall);
    this.limit = Math.max(1, Math.min(this.limit, this.wall - 1));
    this.knee.hold(this.limit, load.granted);
  }

  /** The overloads were an outage, and said nothing about capacity. */
  recover(load: Load): void {
    this.limit = Math.min(this.healthy, FRAGILE_START);
    this.pardon(this.healthy, load);
    this.wall = this.healthyWall;
    if (this.wall < Infinity) this.knee.hold(this.healthy, load.granted);
  }

  /** Takes back the cuts. */
  private pardon(level: number, { granted }: Load): void {
    this.wary = this.wariness = 0;
    this.wall = Infinity;
    this.cutAfter = this.pardonedUpTo = granted;
    this.knee.restart(level, granted);
  }

  private get pastWall(): number {
    return this.wall * 1.1 + 1;
  }

  private get nearWall(): boolean {
    return this.limit >= this.wall - 1 && this.limit <= this.pastWall + 1;
  }

  private gapMs({ granted, queued }: Load): number {
    const { typicalMs, level } = this.knee;
    if (this.unrepeatable && this.wall < Infinity) return typicalMs;
    if (this.nearWall) return typicalMs / 2;
    // Whatever opens within one round trip of a wall may be lost, so that is kept to a small share of the rows.
    if (this.unrepeatable) return typicalMs / Math.min(this.limit, Math.max(1, 0.007 * (granted + queued)));
    return Math.min(typicalMs / level, 10);
  }
}
