import type { Governor } from "../control/governor.js";
import type { Load } from "../control/types.js";
import type { Verdict } from "../lane-types.js";
import type { Report, Summary } from "./store.js";

/** The offset between two clocks wobbles, so pauses that end this close together are the same pause. */
const ECHO_MS = 50;

/** An announced quota, as a member last saw it. */
interface Reading {
  remaining: number;
  size: number;
  at: number;
  resetAt: number;
  isUsedUp: boolean;
}

const shifted = (reading: Reading, ms: number): Reading => ({
  ...reading,
  at: reading.at + ms,
  resetAt: reading.resetAt + ms,
});

/** Passes on what the server announces to any one member: a pause, and its quota. Notes are in the store's time. */
export class Announcements {
  /** The next report has news that should not wait for a heartbeat. */
  hasNews = false;
  /** The store's time less this process's. */
  private offsetMs = 0;
  /** The end of the latest pause that the store is known to have. */
  private sharedRetryAt = -Infinity;
  private quota: Reading | undefined = undefined;
  private isQuotaShared = true;
  private quotaRank = 0;

  /** The most calls that each of `active` members may have in flight, so that together they stay within the quota. */
  concurrency(now: number, active: number): number {
    if (!this.quota) return Infinity;
    const { remaining, size, resetAt } = this.quota;
    return Math.max(1, Math.floor((now < resetAt ? remaining : size) / active));
  }

  ended(now: number, governor: Governor, { kind, quota }: Verdict): void {
    this.hasNews ||= governor.retryAt > Math.max(now, this.sharedRetryAt);
    if (quota) {
      const { remaining, resetMs, limit = Math.max(remaining + 1, this.quota?.size ?? 0) } = quota;
      const isUsedUp = governor.quota.emptyUntil > now;
      this.hasNews ||= isUsedUp && !this.quota?.isUsedUp;
      this.quota = { remaining, size: limit, at: now, resetAt: now + resetMs, isUsedUp };
      this.isQuotaShared = false;
    } else if (kind === "success" && this.quota && now >= this.quota.resetAt) this.quota = undefined;
  }

  report(now: number, governor: Governor, { notes }: Report): void {
    const { offsetMs, quota } = this;
    if (governor.retryAt > Math.max(now, this.sharedRetryAt)) {
      notes.pause = { rank: Math.ceil(governor.retryAt + offsetMs), text: "" };
    }
    if (quota && !this.isQuotaShared) {
      notes.quota = { rank: Math.floor(quota.at + offsetMs), text: JSON.stringify(shifted(quota, offsetMs)) };
      this.quotaRank = notes.quota.rank;
    }
    this.isQuotaShared = true;
    this.hasNews = false;
  }

  read(now: number, governor: Governor, load: Load, { now: storeNow, notes }: Summary): void {
    // The summary took time to get here, which makes a pause end a little late, never early.
    this.offsetMs = storeNow - now;
    const retryAt = (notes.pause?.rank ?? -Infinity) - this.offsetMs;
    if (retryAt > Math.max(now, governor.retryAt + ECHO_MS)) governor.retryAt = retryAt;
    this.sharedRetryAt = retryAt + ECHO_MS;

    if (!notes.quota || notes.quota.rank <= this.quotaRank) return;
    this.quotaRank = notes.quota.rank;
    const quota = shifted(JSON.parse(notes.quota.text), -this.offsetMs);
    if (quota.resetAt <= now || (this.quota && this.quota.at > quota.at)) return;
    this.quota = quota;
    if (!quota.isUsedUp || governor.quota.emptyUntil > now) return;
    // As if the next call had been sent, and had brought this answer.
    const attempt = { serial: load.lastSerial + 1, sentAt: now, inFlightAtSend: 1, unrepeatable: false };
    governor.quota.read(now, { ...attempt, history: undefined }, { remaining: 0, resetMs: quota.resetAt - now });
  }
}
