import { clearInterval, setInterval } from "node:timers";

/** Servers close idle connections after as little as two seconds, so one that was idle for longer than this is suspect. */
export const FRESH_MS = 1000;
const BEAT_MS = 250;

// These are on the wall clock, which runs on while a laptop sleeps.
let lastBeatAt = 0;
let lastPauseEndedAt = 0;
let watchers = 0;
let heartbeat: NodeJS.Timeout | undefined;

function beat(now: number): void {
  if (now - lastBeatAt > FRESH_MS) lastPauseEndedAt = now;
  lastBeatAt = now;
}

/**
 * Starts to watch for the process standing still, as when its event loop is blocked or the machine sleeps. An answer
 * that is read after such a pause may have come long before, and the server may since have closed its connection.
 */
export function watchPauses(): void {
  watchers++;
  if (heartbeat) return;
  lastBeatAt = Date.now();
  heartbeat = setInterval(() => {
    beat(Date.now());
    if (watchers > 0) return;
    clearInterval(heartbeat);
    heartbeat = undefined;
  }, BEAT_MS).unref();
}

/** Ends one watch, which began at `since`. Returns whether the process has stood still in that time. */
export function pausedSince(since: number, now: number): boolean {
  watchers--;
  beat(now);
  return lastPauseEndedAt > since;
}
