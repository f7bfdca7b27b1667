import { constant, exponential } from "@dogged/backoff";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { retry, retryBudget } from "./index.js";

beforeEach(() => vi.useFakeTimers());
afterEach(() => {
  expect(vi.getTimerCount()).toBe(0);
  vi.useRealTimers();
  vi.restoreAllMocks();
});

/** Runs a call to its end in fake time: when each attempt began, and how and when the call ended. */
async function trace(work, options) {
  const start = Date.now();
  const times = [];
  const call = retry((context) => {
    times.push(Date.now() - start);
    return work(context);
  }, options);
  const ended = call.then(
    (result) => ({ result, at: Date.now() - start }),
    (error) => ({ error, at: Date.now() - start }),
  );
  await vi.runAllTimersAsync();
  return { times, ...(await ended) };
}

const boom = new Error("boom");
const fail = () => Promise.reject(boom);
const failWith = (fields) => () => Promise.reject(Object.assign(new Error("no"), fields));
const hang = () => new Promise(() => {});

test("by default it makes three calls, with full jitter, and no wait follows the last", async () => {
  vi.spyOn(Math, "random").mockReturnValue(0.5);
  const { times, error, at } = await trace(fail);
  expect(times).toEqual([0, 50, 150]);
  expect(error).toBe(boom);
  expect(at).toBe(150);
});

test("it stops at the first success, and tells onRetry before each wait", async () => {
  const events = [];
  const work = ({ attempt }) => (attempt < 3 ? fail() : "done");
  const options = { maxAttempts: 9, backoff: exponential({ baseMs: 1000 }), onRetry: (event) => events.push(event) };
  expect(await trace(work, options)).toEqual({ times: [0, 1000, 3000], result: "done", at: 3000 });
  expect(events).toEqual([
    { attempt: 1, delayMs: 1000, error: boom },
    { attempt: 2, delayMs: 2000, error: boom },
  ]);
});

test("when attempts run out on results, the last is returned", async () => {
  const retryOnResult = vi.fn(() => true);
  const { result } = await trace(({ attempt }) => attempt, { retryOnResult });
  expect(result).toBe(3);
  expect(retryOnResult.mock.calls).toEqual([[1], [2], [3]]);
});

test("the predicates may be async", async () => {
  expect((await trace(({ attempt }) => attempt, { retryOnResult: async (n) => n < 2 })).result).toBe(2);
  expect((await trace(() => 1, { retryOnResult: async () => false })).times).toEqual([0]);
  expect((await trace(fail, { retryOnError: async () => false })).times).toEqual([0]);
});

test("retryable: false forbids another try, whatever retryOnError says", async () => {
  expect((await trace(failWith({ retryable: false }), { retryOnError: () => true })).times).toEqual([0]);
});

test("retryAfterMs is a floor, even past the longest timer", async () => {
  const backoff = constant(100);
  expect((await trace(failWith({ retryAfterMs: 2000 }), { backoff })).times).toEqual([0, 2000, 4000]);
  expect((await trace(failWith({ retryAfterMs: 10 }), { backoff })).times).toEqual([0, 100, 200]);
  const patient = { maxAttempts: 2, maxWaitMs: Infinity };
  expect((await trace(failWith({ retryAfterMs: 2 ** 32 }), patient)).times).toEqual([0, 2 ** 32]);
});

test.each([
  [{ retryAfterMs: 600_000 }, [0, 600_000]],
  [{ retryAfterMs: 600_001 }, [0]],
  [{ retryAfterMs: Infinity }, [0]],
  [{ status: 429, headers: { "retry-after": "9999999999" } }, [0]],
  [{ status: 429, headers: { "retry-after": "3" } }, [0, 3000]],
  [{ status: 429, headers: { "retry-after": "0" } }, [0, 7]],
  [{ response: { statusCode: 503, headers: new Headers({ "retry-after-ms": "250" }) } }, [0, 250]],
  [{ status: 400, headers: {} }, [0, 7]],
  [{ status: 500, headers: { "x-should-retry": "false" } }, [0]],
  [{ status: 429, headers: {}, error: { type: "insufficient_quota" } }, [0]],
])("an error with %o is tried at %j", async (fields, times) => {
  const ended = await trace(failWith(fields), { maxAttempts: 2, backoff: constant(7) });
  expect(ended).toMatchObject({ times, error: fields, at: times.at(-1) });
});

test("a response that retryOnResult turns down is retried after its Retry-After", async () => {
  const work = () => new Response(null, { status: 429, headers: { "retry-after": "2" } });
  expect((await trace(work, { retryOnResult: (response) => !response.ok })).times).toEqual([0, 2000, 4000]);
});

test("retryOnError overrules the server's advice", async () => {
  const work = failWith({ status: 500, headers: { "x-should-retry": "false" } });
  expect((await trace(work, { retryOnError: () => true })).times).toHaveLength(3);
});

test("work that never took its signal is not run beside itself, by this loop or an outer one", async () => {
  const options = { timeoutMs: 100, backoff: constant(10) };
  expect(await trace(hang, options)).toMatchObject({ times: [0], error: { name: "TimeoutError", retryable: false } });
  expect((await trace(() => retry(hang, options), {})).times).toEqual([0]);
  expect((await trace(() => retry(hang, { totalTimeoutMs: 100 }), {})).times).toEqual([0]);
  expect((await trace(hang, { ...options, retryOnError: () => true })).times).toEqual([0, 110, 220]);
});

test("each attempt must take the signal for itself", async () => {
  const work = (context) => (context.attempt === 1 ? hang(context.signal) : hang());
  expect((await trace(work, { timeoutMs: 100, backoff: constant(10) })).times).toEqual([0, 110]);
});

test.each(["timeoutMs", "totalTimeoutMs"])("work that %s cuts off can still forbid another try", async (limit) => {
  const cutOff = Object.assign(new Error("It may have been applied"), { retryable: false, state: "unknown" });
  const write = vi.fn(
    ({ signal }) => new Promise((_, reject) => signal.addEventListener("abort", () => reject(cutOff))),
  );
  const { error } = await trace(() => retry(write, { [limit]: 100, backoff: constant(0) }), {});
  expect(write).toHaveBeenCalledTimes(1);
  expect(error).toMatchObject({ name: "TimeoutError", retryable: false, state: "unknown" });
});

test("the caller's reason for an abort is left alone", async () => {
  const controller = new AbortController();
  const reason = Object.assign(new Error("mine"), { name: "TimeoutError" });
  setTimeout(() => controller.abort(reason), 30);
  const write = ({ signal }) =>
    new Promise((_, reject) => signal.addEventListener("abort", () => reject({ retryable: false })));
  expect((await trace(write, { signal: controller.signal, timeoutMs: 100 })).error).toBe(reason);
  expect(Reflect.ownKeys(reason).sort()).toEqual(["message", "name", "stack"]);
});

test("a wait past totalTimeoutMs is not begun", async () => {
  expect(await trace(failWith({ retryAfterMs: 5000 }), { totalTimeoutMs: 4999 })).toMatchObject({ times: [0], at: 0 });
  const options = { maxAttempts: 9, backoff: constant(400), totalTimeoutMs: 1000 };
  expect(await trace(fail, options)).toEqual({ times: [0, 400, 800], error: boom, at: 800 });
});

test("each attempt that times out is aborted, and the next has a fresh signal", async () => {
  const signals = [];
  const work = ({ signal, attempt }) => (signals.push(signal) && attempt < 3 ? hang() : "done");
  const { times, result } = await trace(work, { timeoutMs: 1000, backoff: constant(10) });
  expect([times, result]).toEqual([[0, 1010, 2020], "done"]);
  expect(signals.map((signal) => signal.reason?.name)).toEqual(["TimeoutError", "TimeoutError", undefined]);
});

test("totalTimeoutMs ends an attempt that hangs", async () => {
  const { times, error, at } = await trace(hang, { totalTimeoutMs: 500 });
  expect([times, at, error.message]).toEqual([[0], 500, "Timed out after 500 ms (totalTimeoutMs)"]);
});

test.each([
  ["an attempt", hang],
  ["a wait", fail],
])("an abort during %s ends the call at once with its reason", async (_, work) => {
  const controller = new AbortController();
  const reason = new DOMException("The caller's own", "TimeoutError");
  setTimeout(() => controller.abort(reason), 30);
  const ended = await trace(work, { signal: controller.signal, backoff: constant(1000), timeoutMs: 5000 });
  expect(ended).toEqual({ times: [0], error: reason, at: 30 });
});

test("an abort before the call makes no attempt", async () => {
  expect(await trace(fail, { signal: AbortSignal.abort("why") })).toEqual({ times: [], error: "why", at: 0 });
});

test("work may throw undefined, throw synchronously, or return a plain value", async () => {
  const thrower = () => {
    throw undefined;
  };
  const ended = await trace(thrower, { backoff: constant(1) });
  expect(ended).toStrictEqual({ times: [0, 1, 2], error: undefined, at: 2 });
  expect((await trace(() => 7)).result).toBe(7);
});

test("a hook that throws ends the call with its error", async () => {
  const mistake = new Error("hook");
  const hook = () => Promise.reject(mistake);
  for (const name of ["onRetry", "retryOnError"]) {
    expect(await trace(fail, { [name]: hook })).toEqual({ times: [0], error: mistake, at: 0 });
  }
  expect((await trace(fail, { backoff: () => NaN })).error.message).toMatch(/^backoff's result must be/);
});

test("a shared budget caps retries at a share of the calls, and refills", async () => {
  const options = { budget: retryBudget({ ratio: 0.1, reserve: 5 }), backoff: constant(1) };
  const work = vi.fn(fail);
  const calls = Promise.allSettled(Array.from({ length: 1000 }, () => retry(work, options)));
  await vi.runAllTimersAsync();
  await calls;
  expect(work).toHaveBeenCalledTimes(1000 + 100 + 5);
  expect((await trace(fail, options)).times).toHaveLength(1);
  vi.advanceTimersByTime(60_000);
  expect((await trace(fail, options)).times).toHaveLength(3);
});

test.each([
  [{ maxAttempts: 0 }, "maxAttempts must be a whole number from 1 up, or Infinity; received 0"],
  [{ timeoutMs: -1 }, "timeoutMs must be a number above 0; received -1"],
  [{ backoff: 100 }, "backoff must be a function; received 100"],
  [{ retries: 3 }, "retries is not an option; use maxAttempts"],
])("the bad option %o throws at once", (options, message) => {
  expect(() => retry(fail, options)).toThrow(message);
});

test("the headers on an error are read in any case", async () => {
  const error = Object.assign(new Error("Slow down"), { status: 429, headers: { "Retry-After": "9999" } });
  const work = vi.fn(() => Promise.reject(error));
  await expect(retry(work)).rejects.toBe(error);
  expect(work).toHaveBeenCalledOnce();
});
