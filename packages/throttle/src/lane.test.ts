import { expect, test, vi } from "vitest";
import { settle, sleep, success, ticket, times, useFakeTime } from "../test/harness.js";
import { createThrottle, PausedError } from "./index.js";

useFakeTime();

/** Makes one attempt, and gives the time at which it left. */
async function attempt(lane, item = ticket(), verdict = success, ms = 0) {
  const permit = await lane.acquire(item);
  const leftAt = Date.now();
  permit.sent();
  if (ms) await sleep(ms);
  permit.release(verdict);
  return leftAt;
}

const values = async (calls) => (await settle(calls)).map(({ value }) => value);

test("retries and resends go before new work", async () => {
  const lane = createThrottle({ concurrency: 1 }).lane();
  const failed = ticket();
  await attempt(lane, failed, { kind: "failure" });
  const items = [ticket(), ticket(), failed, ticket({ attempts: 1 })];
  expect(await values(items.map((item) => attempt(lane, item, success, 10)))).toEqual([0, 30, 10, 20]);
});

test("lanes share a key's ceiling in turns, and are not held to maxQueue", async () => {
  const throttle = createThrottle({ concurrency: 1, maxQueue: 0 });
  const calls = [throttle.lane(), throttle.lane()].flatMap((lane) =>
    times(3, () => attempt(lane, ticket(), success, 10)),
  );
  expect(await values(calls)).toEqual([0, 10, 30, 20, 40, 50]);
});

test("a later, shorter pause never shortens the first", async () => {
  const lane = createThrottle().lane();
  await settle([
    attempt(lane, ticket(), { kind: "refusal", retryAfterMs: 5000 }, 10),
    attempt(lane, ticket(), { kind: "refusal", retryAfterMs: 100 }, 20),
  ]);
  expect(await values([attempt(lane)])).toEqual([5010]);
});

test("a pause turns away those who may not wait so long, and holds up no other key", async () => {
  const lane = createThrottle().lane({ concurrency: 1 });
  await attempt(lane, ticket(), { kind: "refusal", retryAfterMs: 5000 });
  const items = [ticket({ maxWaitMs: 4000 }), ticket(), ticket({ key: "other" })];
  const [impatient, patient, other] = await settle(items.map((item) => attempt(lane, item)));
  expect(impatient.reason).toBeInstanceOf(PausedError);
  expect([impatient.reason.retryAfterMs, patient.value, other.value]).toEqual([5000, 5000, 0]);
});

test("a slow key does not take every slot of a lane", async () => {
  const lane = createThrottle().lane({ concurrency: 8 });
  const slow = times(100, () => attempt(lane, ticket({ key: "slow" }), success, 1000));
  const quick = times(100, () => attempt(lane, ticket({ key: "quick" }), success, 10));
  await settle(slow);
  expect(Math.max(...(await values(quick)))).toBeLessThan(1500);
});

test("an announced quota that is used up holds calls until its reset", async () => {
  const lane = createThrottle().lane();
  await attempt(lane, ticket(), { kind: "success", quota: { remaining: 0, resetMs: 7000 } });
  const next = attempt(lane);
  expect(lane.status()).toMatchObject({ reason: "quota", pausedUntil: 7000 });
  expect(await values([next])).toEqual([7000]);
});

test("a permit that was never used spends no rate", async () => {
  const lane = createThrottle({ rate: { limit: 1, perMs: 1000 } }).lane();
  (await lane.acquire(ticket())).release();
  expect(await values([attempt(lane)])).toEqual([0]);
});

test.each(["failure", "overload", "refusal", "no-answer"])("a lone item is charged for each %s", async (kind) => {
  const lane = createThrottle().lane();
  const item = ticket();
  for (let tries = 0; tries < 10; tries++) {
    const [{ value: permit }] = await settle([lane.acquire(item)]);
    permit.sent();
    expect(permit.release({ kind })).toBe(false);
  }
  expect(Date.now()).toBeLessThan(3000);
});

test("idle keys are dropped, but not one that still owes a pause", async () => {
  const throttle = createThrottle();
  const lane = throttle.lane();
  await attempt(lane, ticket({ key: "paused" }), { kind: "refusal", retryAfterMs: 1e6 });
  const limitOfOne = throttle.status().limit;
  for (let key = 0; key < 5000; key++) await attempt(lane, ticket({ key: String(key) }));
  expect(throttle.status().limit / limitOfOne).toBeLessThan(1010);
  expect(throttle.status("paused").pausedUntil).toBe(1e6);
  expect(vi.getTimerCount()).toBe(0);
});

test("tryAcquire gives a permit only when nothing waits and a slot is free", async () => {
  const lane = createThrottle({ concurrency: 1 }).lane();
  await attempt(lane);
  const permit = lane.tryAcquire(ticket());
  expect([lane.status().inFlight, lane.tryAcquire(ticket())]).toEqual([1, undefined]);
  permit.release(success);
  expect(lane.status().inFlight).toBe(0);
});

test("a server is pushing back during its pause, and not once it has been quiet", async () => {
  const lane = createThrottle().lane();
  await attempt(lane, ticket(), { kind: "refusal", retryAfterMs: 5000 });
  await vi.advanceTimersByTimeAsync(4999);
  expect([lane.isPushingBack(ticket()), lane.isPushingBack(ticket({ key: "other" }))]).toEqual([true, false]);
  await vi.advanceTimersByTimeAsync(1);
  expect(lane.isPushingBack(ticket())).toBe(false);
});
