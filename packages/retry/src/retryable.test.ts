import { AsyncLocalStorage } from "node:async_hooks";
import { getEventListeners } from "node:events";
import { constant } from "@dogged/backoff";
import { inTurn, startFlaky } from "@dogged/flaky";
import { expect, onTestFinished, test, vi } from "vitest";
import { retryable } from "./index.js";

const backoff = constant(0);
const hang = () => new Promise(() => {});

async function serve(...faults) {
  const server = await startFlaky({ script: inTurn(...faults) });
  onTestFinished(server.close);
  return server;
}

test("it passes on this and the arguments, on every attempt", async () => {
  const seen = [];
  async function add(a, b) {
    if (seen.push([this.name, a, b]) < 2) throw new Error("again");
    return a + b;
  }
  expect(await { name: "sum", add: retryable(add, { backoff }) }.add(1, 2)).toBe(3);
  expect(seen).toEqual([
    ["sum", 1, 2],
    ["sum", 1, 2],
  ]);
});

test("options are read once", async () => {
  const options = { maxAttempts: 2, backoff };
  const fn = vi.fn(() => Promise.reject(new Error("no")));
  const call = retryable(fn, options);
  options.maxAttempts = 5;
  await expect(call()).rejects.toThrow("no");
  expect(fn).toHaveBeenCalledTimes(2);
});

test("retryable(fetch) retries errors and results, and frees the responses that it drops", async () => {
  const server = await serve("reset", 503);
  const dropped = [];
  const onRetry = ({ result }) => result && dropped.push(result);
  const response = await retryable(fetch, { backoff, retryOnResult: (r) => r.status >= 500, onRetry })(server.url);
  expect(await response.json()).toMatchObject({ method: "GET" });
  expect(server.received).toHaveLength(3);
  expect(dropped.map((each) => each.bodyUsed)).toEqual([true]);
});

test("the caller's AbortSignal.timeout on the last argument is not retried", async () => {
  const server = await serve("hang");
  const base = vi.fn(fetch);
  const signal = AbortSignal.timeout(50);
  const error = await retryable(base, { backoff })(server.url, { signal }).catch((thrown) => thrown);
  expect(error).toBe(signal.reason);
  expect(base).toHaveBeenCalledTimes(1);
});

test("a timeout hands a fresh signal to a call that has a place for one", async () => {
  const fn = vi.fn((_, { signal, tag }) => (fn.mock.calls.length < 2 ? hang() : [signal.aborted, tag]));
  const init = { signal: undefined, tag: "kept" };
  expect(await retryable(fn, { backoff, timeoutMs: 10 })("x", init)).toEqual([false, "kept"]);
  expect(fn.mock.calls[0][1].signal.aborted).toBe(true);
  expect(init.signal).toBeUndefined();
});

test("an attempt that could not be handed a signal is not retried after a timeout, unless asked", async () => {
  const fn = vi.fn(hang);
  const row = { amount: 5 };
  await expect(retryable(fn, { backoff, timeoutMs: 5 })(row)).rejects.toMatchObject({ retryable: false });
  expect(fn.mock.calls).toEqual([[{ amount: 5 }]]);
  await expect(retryable(fn, { backoff, timeoutMs: 5, retryOnError: () => true })(row)).rejects.toThrow("Timed out");
  expect(fn).toHaveBeenCalledTimes(4);
});

test("an attempt that had a place for a signal, but never read it, is not retried after a timeout", async () => {
  const fn = vi.fn(hang);
  const { signal } = new AbortController();
  const call = retryable(retryable(fn, { timeoutMs: 60_000 }), { backoff, timeoutMs: 5 });
  await expect(call("row", { signal })).rejects.toMatchObject({ name: "TimeoutError", retryable: false });
  expect(fn).toHaveBeenCalledTimes(1);
});

test("the copy that carries the signal can be spread and changed, and a frozen original is left alone", async () => {
  const tag = Symbol("tag");
  const options = Object.freeze({ signal: undefined, [tag]: 1, limit: 2 });
  const fn = async (given) => {
    const before = { ...given };
    Object.assign(given, { signal: null, limit: 3 });
    return [before, { ...given }];
  };
  expect(await retryable(fn, { timeoutMs: 60_000 })(options)).toEqual([
    { signal: expect.any(AbortSignal), [tag]: 1, limit: 2 },
    { signal: null, [tag]: 1, limit: 3 },
  ]);
});

test("a data field called signal is left alone", async () => {
  const reading = { signal: -71 };
  expect(await retryable(async (given) => given, { timeoutMs: 60_000 })(reading)).toBe(reading);
});

test("the caller's signal still aborts a body after the call has returned", async () => {
  const server = await serve("stall");
  const controller = new AbortController();
  const response = await retryable(fetch, { timeoutMs: 60_000 })(server.url, { signal: controller.signal });
  const reading = response.text();
  globalThis.gc();
  controller.abort(new Error("enough"));
  await expect(reading).rejects.toThrow(/enough|aborted/);
});

test("one signal shared by many calls is left with no listener, and no warning", async () => {
  const warn = vi.spyOn(process, "emitWarning");
  const { signal } = new AbortController();
  let calls = 0;
  const flaky = retryable(() => (calls++ < 5000 ? Promise.reject(new Error("no")) : Promise.resolve()), { backoff });
  await Promise.all(Array.from({ length: 20_000 }, () => flaky({ signal })));
  expect(getEventListeners(signal, "abort")).toEqual([]);
  expect(warn).not.toHaveBeenCalled();
});

test("every attempt sees its caller's AsyncLocalStorage", async () => {
  const storage = new AsyncLocalStorage();
  const call = retryable(async (seen) => seen.push(storage.getStore()), { backoff, retryOnResult: () => true });
  const [a, b] = [[], []];
  await Promise.all([storage.run("a", call, a), storage.run("b", call, b)]);
  expect([a.join(""), b.join("")]).toEqual(["aaa", "bbb"]);
});
