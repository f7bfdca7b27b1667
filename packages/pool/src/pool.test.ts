import { AsyncLocalStorage } from "node:async_hooks";
import { setImmediate as tick } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { collect, gated, range } from "../test/support.js";
import { pool } from "./index.js";

test("outcomes come in input order, each tied to its input, and a failure hides nothing", async () => {
  const { task, gates } = gated();
  const outcomes = pool(["a", "b", "c"], task, { id: (input) => input.toUpperCase() }).toArray();
  await tick();
  gates[2].resolve(3);
  gates[1].reject("no");
  gates[0].resolve(1);
  expect(await outcomes).toEqual([
    { index: 0, id: "A", input: "a", state: "ok", value: 1 },
    { index: 1, id: "B", input: "b", state: "failed", error: "no" },
    { index: 2, id: "C", input: "c", state: "ok", value: 3 },
  ]);
});

test("with order: completion they come as they end", async () => {
  const { task, gates } = gated();
  const outcomes = collect(pool(range(3), task, { order: "completion" }));
  await tick();
  for (const index of [1, 2, 0]) gates[index].resolve();
  expect((await outcomes).map(({ id }) => id)).toEqual([1, 2, 0]);
});

test("one slow item does not idle the pool, up to maxPending", async () => {
  const task = vi.fn((n) => (n ? Promise.resolve() : new Promise(() => {})));
  pool(range(1000), task, { concurrency: 2, maxPending: 300 }).next();
  await tick();
  expect(task).toHaveBeenCalledTimes(300);
});

test("toArray is not held to maxPending", async () => {
  const task = vi.fn((n) => (n ? Promise.resolve() : new Promise(() => {})));
  pool(range(1000), task, { concurrency: 2, maxPending: 10 }).toArray();
  await tick();
  expect(task).toHaveBeenCalledTimes(1000);
});

test("a task may throw undefined, throw synchronously, or return a plain value or a thenable", async () => {
  const tasks = [
    () => Promise.reject(),
    () => JSON.parse("{"),
    () => 0,
    // biome-ignore lint/suspicious/noThenProperty: it is the case under test
    () => ({ then: (resolve) => resolve(1) }),
  ];
  expect(await pool(tasks, (task) => task()).toArray()).toMatchObject([
    { state: "failed", error: undefined },
    { state: "failed", error: { name: "SyntaxError" } },
    { state: "ok", value: 0 },
    { state: "ok", value: 1 },
  ]);
});

test("an id that throws fails its item alone", async () => {
  const outcomes = await pool([null, { id: "x" }], () => 1, { id: (row) => row.id }).toArray();
  expect(outcomes.map(({ id, state }) => [id, state])).toEqual([
    [0, "failed"],
    ["x", "ok"],
  ]);
});

test("no inputs, and very many synchronous ones", async () => {
  expect(await collect(pool([], () => 1))).toEqual([]);
  expect((await collect(pool(range(100_000), (n) => n))).every(({ value }, index) => value === index)).toBe(true);
});

test("progress counts every item, and learns a stream's total", async () => {
  const reports = [];
  const task = (n) => (n === 1 ? Promise.reject() : Promise.resolve());
  await pool(range(3).values(), task, { onProgress: (progress) => reports.push(progress) }).toArray();
  expect(reports.map(({ done }) => done)).toEqual([1, 2, 3]);
  expect(reports[2]).toEqual({ total: 3, started: 3, running: 0, done: 3, ok: 2, failed: 1 });
});

test("each task sees the AsyncLocalStorage of whoever called pool, not of its reader", async () => {
  const storage = new AsyncLocalStorage();
  const run = storage.run("caller", () => pool(range(50), async () => storage.getStore(), { maxPending: 2 }));
  const outcomes = await storage.run("reader", () => collect(run));
  expect(new Set(outcomes.map(({ value }) => value))).toEqual(new Set(["caller"]));
});

test("an outcome that has been handed over is let go", async () => {
  const run = pool(range(5000), () => ({}));
  const first = new WeakRef((await run.next()).value);
  await tick();
  globalThis.gc();
  expect(first.deref()).toBeUndefined();
  await run.return();
});

test.each([
  [[[], () => 1, { concurrency: 0 }], "concurrency must be a whole number from 1 up, or Infinity; received 0"],
  [[[], () => 1, { order: "any" }], 'order must be "input" or "completion"; received "any"'],
  [[[], () => 1, { limit: 1 }], "limit is not an option"],
  [[5, () => 1], "inputs must be an iterable or async iterable; received 5"],
  [[[]], "task must be a function"],
])("a bad argument throws at once: %#", (args, message) => {
  expect(() => pool(...args)).toThrow(message);
});

test("ready holds the source back until its promise settles, and a rejection ends the run", async () => {
  const gates = [];
  const wait = () => new Promise((resolve, reject) => gates.push({ resolve, reject }));
  const started = [];
  let waiting;
  function ready() {
    if (started.length > gates.length) waiting = wait();
    return waiting;
  }
  const outcomes = pool(range(5), (input) => started.push(input), { ready }).toArray();
  await tick();
  expect(started).toEqual([0]);
  waiting = undefined;
  gates[0].resolve();
  await tick();
  expect(started).toEqual([0, 1]);
  gates[1].reject("closed");
  await expect(outcomes).rejects.toMatchObject({ cause: "closed", outcomes: [{ index: 0 }, { index: 1 }] });
});

test("ready may be an async function, or give one promise again after it has resolved", async () => {
  const resolved = Promise.resolve();
  for (const ready of [async () => {}, () => resolved]) {
    const outcomes = await pool(range(5), (input) => input, { ready }).toArray();
    expect(outcomes.map(({ value }) => value)).toEqual(range(5));
  }
});
