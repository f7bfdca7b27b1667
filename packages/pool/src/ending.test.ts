import { getEventListeners } from "node:events";
import { setImmediate as tick } from "node:timers/promises";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { collect, gated, range } from "../test/support.js";
import { NotStartedError, PoolError, pool } from "./index.js";

const boom = new Error("boom");

function endless() {
  const source = { closed: false };
  source[Symbol.iterator] = function* () {
    try {
      for (let n = 0; ; n++) yield n;
    } finally {
      source.closed = true;
    }
  };
  return source;
}

test("stop starts nothing new, and delivers what runs", async () => {
  const { task, gates } = gated();
  const source = endless();
  const run = pool(source, task, { concurrency: 2 });
  const outcomes = collect(run);
  await tick();
  run.stop();
  for (const gate of gates) gate.resolve("done");
  expect((await outcomes).map(({ value }) => value)).toEqual(["done", "done"]);
  expect(source.closed).toBe(true);
});

test("on abort every started item gets its outcome, and then the reason surfaces", async () => {
  const { task, gates } = gated();
  const controller = new AbortController();
  const outcomes = [];
  const reading = collect(pool(endless(), task, { concurrency: 3, signal: controller.signal }), outcomes);
  await tick();
  gates[1].resolve();
  await tick();
  controller.abort(boom);
  await expect(reading).rejects.toBe(boom);
  expect(outcomes.map(({ error }) => error)).toEqual([boom, undefined, boom, boom]);
});

test("an abort before the run starts nothing, and closes the source", async () => {
  const [task, cancel] = [vi.fn(), vi.fn()];
  const source = new ReadableStream({ cancel });
  const run = pool(source, task, { signal: AbortSignal.abort(boom) });
  await expect(run.toArray()).rejects.toMatchObject({ outcomes: [], cause: boom });
  expect(task).not.toHaveBeenCalled();
  expect(cancel).toHaveBeenCalled();
});

test("when the source throws, toArray rejects with the outcomes so far", async () => {
  async function* source() {
    yield* [1, 2];
    throw boom;
  }
  const error = await pool(source(), (n) => tick(n))
    .toArray()
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(PoolError);
  expect(error).toMatchObject({ cause: boom, outcomes: [{ value: 1 }, { value: 2 }] });
});

test("break closes the source and aborts what runs, and onOutcome still hears of it", async () => {
  const { task, gates } = gated();
  const source = endless();
  const heard = [];
  tick().then(() => gates[0].resolve());
  for await (const _ of pool(source, task, { concurrency: 3, onOutcome: ({ index }) => heard.push(index) })) break;
  await tick();
  expect(source.closed).toBe(true);
  expect(gates.map(({ signal }) => signal.aborted)).toEqual([false, true, true, true]);
  expect(heard.sort()).toEqual([0, 1, 2, 3]);
});

test("a source that is stuck in a read does not hold up an abort", async () => {
  async function* source() {
    yield 1;
    await new Promise(() => {});
  }
  const controller = new AbortController();
  const run = pool(source(), (n) => n, { signal: controller.signal });
  await run.next();
  controller.abort(boom);
  await expect(run.next()).rejects.toBe(boom);
});

test.each(["onOutcome", "onProgress"])("when %s fails, the run stops and no started item is lost", async (name) => {
  for (const hook of [() => Promise.reject(boom), () => JSON.parse("{")]) {
    const task = vi.fn((n) => tick(n));
    const error = await pool(endless(), task, { [name]: hook })
      .toArray()
      .catch((thrown) => thrown);
    expect(error.cause).toBeInstanceOf(Error);
    expect(error.outcomes.map(({ value }) => value)).toEqual(range(task.mock.calls.length));
  }
});

test("a shared signal is left with no listener", async () => {
  const { signal } = new AbortController();
  const task = (_, context) => context.signal.addEventListener("abort", () => {});
  await Promise.all(range(50).map(() => pool(range(50), task, { signal }).toArray()));
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

describe("an input whose read was in progress at a stop", () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => {
    expect(vi.getTimerCount()).toBe(0);
    vi.useRealTimers();
  });

  /** A run whose source gives "first" at once, and "late" after `readMs`. It is now in the middle of that read. */
  async function midRead(readMs) {
    async function* source() {
      yield "first";
      yield await new Promise((resolve) => setTimeout(resolve, readMs, "late"));
    }
    const [controller, task, heard] = [new AbortController(), vi.fn(), []];
    const run = pool(source(), task, { signal: controller.signal, onOutcome: (outcome) => heard.push(outcome) });
    const ended = run.toArray().catch((error) => error.outcomes);
    await vi.advanceTimersByTimeAsync(0);
    return { run, controller, task, heard, ended };
  }

  test.each([
    ["stop", ({ run }) => run.stop(), undefined],
    ["abort", ({ controller }) => controller.abort(boom), boom],
  ])("is not run, and fails as not started: %s", async (_, end, cause) => {
    const job = await midRead(249);
    end(job);
    await vi.advanceTimersByTimeAsync(249);
    const [, late] = await job.ended;
    expect(late).toEqual({ index: 1, id: 1, input: "late", state: "failed", error: expect.any(NotStartedError) });
    expect(late.error.cause).toBe(cause);
    expect(job.task).toHaveBeenCalledOnce();
  });

  test.each(["stop", "return"])("reaches onOutcome however late it is, without holding up %s", async (method) => {
    const { run, heard, ended } = await midRead(60_000);
    run[method]();
    await vi.advanceTimersByTimeAsync(250);
    const outcomes = await ended;
    await vi.advanceTimersByTimeAsync(60_000);
    expect(outcomes).toMatchObject([{ input: "first" }]);
    expect(heard).toMatchObject([{ input: "first" }, { input: "late", error: { name: "NotStartedError" } }]);
  });

  test("has an outcome when the source itself stops the run", async () => {
    function* source() {
      run.stop();
      yield "last";
    }
    const run = pool(source(), () => "ran");
    expect(await run.toArray()).toMatchObject([{ input: "last", error: { name: "NotStartedError" } }]);
  });
});
