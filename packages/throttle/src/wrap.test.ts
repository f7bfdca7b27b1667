import { AsyncLocalStorage } from "node:async_hooks";
import { getEventListeners } from "node:events";
import { expect, test, vi } from "vitest";
import { settle, sleep, times, useFakeTime } from "../test/harness.js";
import { createThrottle, GaveUpError, NoCreditError, QueueFullError } from "./index.js";

useFakeTime();

test("keeps the function's arguments, this, result and error", async () => {
  const throttle = createThrottle();
  const add = throttle.wrap(function (amount) {
    return this.base + amount;
  });
  expect(await add.call({ base: 2 }, 3)).toBe(5);
  const thrower = throttle.wrap(() => {
    throw undefined;
  });
  await expect(thrower()).rejects.toBeUndefined();
  expect(throttle.status().inFlight).toBe(0);
});

test("each call sees its caller's async context", async () => {
  const storage = new AsyncLocalStorage();
  const read = createThrottle({ concurrency: 1 }).wrap(() => storage.getStore());
  expect(await Promise.all(times(3, (i) => storage.run(i, read)))).toEqual([0, 1, 2]);
});

test("an abort in the queue ends the call at once, spends no quota and leaves nothing behind", async () => {
  const work = vi.fn();
  const call = createThrottle({ rate: { limit: 1, perMs: 1000 } }).wrap(work);
  const controller = new AbortController();
  await call();
  const aborted = call({ signal: controller.signal });
  controller.abort("enough");
  await expect(aborted).rejects.toBe("enough");
  expect(vi.getTimerCount()).toBe(0);
  expect(getEventListeners(controller.signal, "abort")).toEqual([]);
  await settle([call()]);
  expect([work.mock.calls.length, Date.now()]).toEqual([2, 1000]);
});

test("turns calls away past maxQueue", async () => {
  const call = createThrottle({ concurrency: 1, maxQueue: 2 }).wrap(() => sleep(10));
  const results = await settle(times(4, () => call()));
  expect(results.map(({ status }) => status)).toEqual(["fulfilled", "fulfilled", "fulfilled", "rejected"]);
  expect(results[3].reason).toBeInstanceOf(QueueFullError);
});

test.each([
  ["an error with retryAfterMs", () => Promise.reject({ retryAfterMs: 3000 })],
  ["an SDK's error", () => Promise.reject({ status: 429, headers: { "retry-after": "3" } })],
  ["a Response", () => new Response("", { status: 503, headers: { "retry-after": "3" } })],
])("%s pauses the key", async (_, answer) => {
  const throttle = createThrottle();
  await settle([throttle.wrap(answer)()]);
  const next = throttle.wrap(() => Date.now())();
  expect(throttle.status()).toMatchObject({ queued: 1, pausedUntil: 3000, reason: "retry-after" });
  expect(await settle([next])).toEqual([{ status: "fulfilled", value: 3000 }]);
});

test.each([
  { retryAfterMs: 9_999_999_999_000 },
  { status: 429, headers: { "retry-after": "9999999999" } },
  { status: 429, headers: { "retry-after": "0" } },
  { status: 429, headers: { "ratelimit-remaining": "0", "ratelimit-reset": "86400" } },
  { status: 404, headers: { "retry-after": "3600" } },
  { status: 429, headers: { "retry-after": "60", "x-ratelimit-bucket": "one-route" } },
])("after %j the next call is made within seconds", async (error) => {
  const throttle = createThrottle();
  await settle([throttle.wrap(() => Promise.reject(error))()]);
  const [{ value }] = await settle([throttle.wrap(() => Date.now())()]);
  expect(value).toBeLessThan(5000);
});

test("the quota of a successful response is kept to", async () => {
  const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "30" };
  const throttle = createThrottle();
  await throttle.wrap(() => new Response("", { headers }))();
  const [{ value }] = await settle([throttle.wrap(() => Date.now())()]);
  expect(Math.floor(value / 1000)).toBe(30);
});

test("no credit turns that key's calls away for a minute, in the server's words", async () => {
  const broke = { status: 429, headers: {}, error: { type: "insufficient_quota", message: "Check your plan" } };
  const work = vi.fn((account) => sleep(5).then(() => (account === "broke" ? Promise.reject(broke) : "fine")));
  const call = createThrottle({ concurrency: 1, key: (account) => account }).wrap(work);
  const [first, ...rest] = await settle(times(200, () => call("broke")));
  expect([first.reason, work.mock.calls.length, Date.now()]).toEqual([broke, 1, 5]);
  for (const { reason } of rest) expect(reason).toBeInstanceOf(NoCreditError);
  await expect(call("broke")).rejects.toMatchObject({ message: "Check your plan", retryable: false, cause: broke });
  expect(await settle([call("other")])).toEqual([{ status: "fulfilled", value: "fine" }]);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(await settle([call("broke")])).toEqual([{ status: "rejected", reason: broke }]);
});

test("timeoutMs counts from a call's start, not from its queueing", async () => {
  const call = createThrottle({ concurrency: 2 }).wrap(() => sleep(50), { timeoutMs: 300 });
  const results = await settle(times(100, () => call()));
  expect(results.filter(({ status }) => status === "fulfilled")).toHaveLength(100);
});

test.each([
  ["took its signal", ({ signal }) => signal, true],
  ["never read its signal", () => {}, false],
])("the timeout of a function that %s frees the slot", async (_, look, retryable) => {
  const throttle = createThrottle();
  const hang = vi.fn((options) => new Promise(() => look(options)));
  const options = { signal: undefined };
  const [{ reason }] = await settle([throttle.wrap(hang, { timeoutMs: 300 })(options)]);
  expect(reason).toMatchObject({ name: "TimeoutError", retryable });
  expect([Date.now(), throttle.status().inFlight, options.signal]).toEqual([300, 0, undefined]);
  expect(hang.mock.calls[0][0].signal.reason).toBe(reason);
});

test("wrap refuses a bad option at once", () => {
  expect(() => createThrottle().wrap(() => {}, { timeoutMs: 0 })).toThrow("timeoutMs must be a number above 0");
  expect(() => createThrottle().wrap(() => {}, { timeout: 5 })).toThrow("timeout is not an option");
});

test("data with a status of its own is a success", async () => {
  const throttle = createThrottle();
  await throttle.wrap(() => ({ status: 429, retryAfterMs: 3000 }))();
  expect(throttle.status().pausedUntil).toBeUndefined();
});

test("classify overrules the default, and a wrong kind is an error that frees the slot", async () => {
  const throttle = createThrottle({ classify: ({ result }) => result });
  const call = throttle.wrap((verdict) => verdict);
  await expect(call("busy")).rejects.toThrow(/one of success, failure.*busy/);
  await call({ kind: "refusal", retryAfterMs: 500 });
  expect(throttle.status()).toMatchObject({ inFlight: 0, pausedUntil: 500 });
});

test("gives up after giveUpAfterMs with few probes, and works again once the server does", async () => {
  let down = true;
  const work = vi.fn(async () => {
    await sleep(5);
    if (down) throw { status: 503 };
  });
  const call = createThrottle({ giveUpAfterMs: 20_000 }).wrap(work);
  const results = await settle(times(500, () => call()));
  expect(Date.now()).toBeGreaterThanOrEqual(20_000);
  expect(Date.now()).toBeLessThan(20_100);
  expect(work.mock.calls.length).toBeLessThan(45);
  expect(results.filter(({ reason }) => reason instanceof GaveUpError)).toHaveLength(500 - work.mock.calls.length);

  down = false;
  await vi.advanceTimersByTimeAsync(2000);
  expect((await settle(times(50, () => call()))).filter(({ status }) => status === "fulfilled")).toHaveLength(50);
});

test("gives up on a server that has never answered within 5 s", async () => {
  const call = createThrottle().wrap(() => sleep(1).then(() => Promise.reject({ code: "ECONNREFUSED" })));
  const results = await settle(times(500, () => call()));
  expect(Date.now()).toBeLessThanOrEqual(5000);
  expect(results.filter(({ reason }) => reason instanceof GaveUpError).length).toBeGreaterThan(450);
});

test.each([
  [{ concurrency: 0 }, /concurrency.*0/],
  [{ rate: { limit: 0, perMs: 1000 } }, /rate\.limit.*0/],
  [{ rate: [{ limit: 5 }] }, /rate\.perMs/],
  [{ maxQueue: -1 }, /maxQueue.*-1/],
  [{ concurency: 4 }, /concurency/],
])("rejects %j at once", (options, message) => {
  expect(() => createThrottle(options)).toThrow(message);
});
