import type { Governor } from "../control/governor.js";
import type { Load } from "../control/types.js";
import type { Quota, Verdict } from "../lane-types.js";
import type { Report, Summary } from "./store.js";

/** The offset between two clocks wobbles, so pauses that end this close together are the same pause. */
const ECHO_MS = 50;
/** How long a busy member goes by its own last reading of the quota. */
const OWN_READING_MS = 2000;

/** Passes on what the server announces to any one member: a pause, and its quota. Notes are in the store's time. */
export class Announcements {
  /** The next report has news that should not wait for a heartbeat. */
  hasNews = false;
  /** The members that are sending, this one included. */
  private active = 1;
  /** The last report counted this member among them. */
  private wasActive = false;
  /** The store's time less this process's. */
  private offsetMs = 0;
  /** The end of the latest pause that the store is known to have. */
  private sharedRetryAt = -Infinity;
  private unreported: Quota | undefined = undefined;
  /** The store's time of the last reading that was taken from another member. */
  private heardAt = -Infinity;
  private answeredAt = -Infinity;
  private remaining = Infinity;

  /** The verdict with this member's part of its quota, since the others spend it too. */
  apportion(now: number, verdict: Verdict): Verdict {
    const { quota } = verdict;
    if (!quota) return verdict;
    this.hasNews ||= quota.remaining < 1 && this.remaining >= 1;
    this.remaining = quota.remaining;
    this.unreported = quota;
    this.answeredAt = now;
    return { ...verdict, quota: this.partOf(quota) };
  }

  ended(now: number, governor: Governor): void {
    this.hasNews ||= this.hasNewPause(now, governor);
  }

  report(now: number, governor: Governor, isActive: boolean, forMs: number, { amounts, notes }: Report): void {
    this.wasActive = isActive;
    amounts.push({ name: "active", value: +isActive, forMs });
    const { offsetMs, unreported } = this;
    if (this.hasNewPause(now, governor)) notes.pause = { rank: Math.ceil(governor.retryAt + offsetMs), text: "" };
    if (unreported) notes.quota = { rank: Math.floor(this.answeredAt + offsetMs), text: JSON.stringify(unreported) };
    this.unreported = undefined;
    this.hasNews = false;
  }

  read(now: number, governor: Governor, load: Load, { now: storeNow, sums, notes }: Summary): void {
    this.active = (sums.active ?? 0) + +!this.wasActive;
    // The summary took time to get here, which makes a pause end a little late, never early.
    this.offsetMs = storeNow - now;
    const retryAt = (notes.pause?.rank ?? -Infinity) - this.offsetMs;
    if (retryAt > Math.max(now, governor.retryAt + ECHO_MS)) governor.retryAt = retryAt;
    this.sharedRetryAt = retryAt + ECHO_MS;

    // A busy member hears the quota in its own answers, and needs those alone to tell a bucket from a window.
    if (load.queued && now - this.answeredAt < OWN_READING_MS) return;
    if (!notes.quota || notes.quota.rank <= Math.max(this.heardAt, this.answeredAt + this.offsetMs)) return;
    this.heardAt = notes.quota.rank;
    const quota: Quota = JSON.parse(notes.quota.text);
    const resetMs = quota.resetMs - (storeNow - this.heardAt);
    if (resetMs <= 0) return;
    const attempt = {
      serial: load.lastSerial,
      sentAt: now,
      inFlightAtSend: 1,
      unrepeatable: false,
      history: undefined,
      isCopy: false,
    };
    governor.quota.read(now, attempt, this.partOf({ ...quota, resetMs }));
  }

  private hasNewPause(now: number, governor: Governor): boolean {
    return governor.retryAt > Math.max(now, this.sharedRetryAt);
  }

  private partOf(quota: Quota): Quota {
    const { active } = this;
    return { ...quota, remaining: quota.remaining / active, limit: quota.limit && quota.limit / active };
  }
}
