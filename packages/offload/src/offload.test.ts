import { inline, offload, processes, threads } from "@dogged/offload";
import { afterEach, expect, test, vi } from "vitest";
import { failure, runScript, TASKS } from "../test/support.js";

afterEach(() => vi.useRealTimers());

test.each([
  [() => offload("./tasks.js"), 'module must be a file URL or an absolute path, such as new URL("./tasks.js"'],
  [() => offload(new URL("https://example.com/a.js")), "module must be a file URL"],
  [() => offload(TASKS, { plan: threads }), "plan must be a plan, such as threads(); received function"],
  [() => offload(TASKS, { maxQueue: -1 }), "maxQueue must be a whole number from 0 up, or Infinity; received -1"],
  [() => offload(TASKS, { workers: 2 }), "workers is not an option"],
  [() => threads({ workers: 0 }), "workers must be a whole number from 1 up"],
  [() => threads({ maxMemoryMb: 1 }), "maxMemoryMb must be at least 8 on threads"],
  [() => processes({ maxMemoryMb: "1g" }), "maxMemoryMb must be"],
])("refuses a bad option at once: %#", (make, message) => {
  expect(make).toThrow(message);
});

test.each([{ timeoutMs: 0 }, { signal: {} }, { transfer: [new Uint8Array(1)] }])(
  "refuses a call with %o",
  async (bad) => {
    const { tasks } = offload(TASKS, { plan: inline() });
    await expect(tasks.echo(1, bad)).rejects.toThrow(`${Object.keys(bad)[0]} must be`);
  },
);

test("refuses a second input, which the task would never see, but can be mapped over an array", async () => {
  const { tasks } = offload(TASKS, { plan: inline() });
  for (const second of [2, "b", [2], false]) await expect(tasks.echo(1, second)).rejects.toThrow("has one input");
  expect(await Promise.all(["a", "b"].map(tasks.echo))).toEqual(["a", "b"]);
});

test("runs on threads by default", async () => {
  await using work = offload(TASKS);
  expect(await work.tasks.whoAmI()).toMatch(new RegExp(`^${process.pid}/[1-9]`));
});

test("has a thread require no ES module, since ending it there would abort the process", async () => {
  const { stdout, stderr } = await runScript(
    `import { offload } from "@dogged/offload";
    console.log(await offload("${TASKS}").tasks.double(2));`,
    ["--trace-require-module=all"],
  );
  expect([stdout.trim(), stderr]).toEqual(["4", ""]);
});

test("has tasks that can be awaited, printed and compared", async () => {
  const { tasks } = offload(TASKS, { plan: inline() });
  expect(JSON.stringify(await tasks)).toBe("{}");
  expect(`${tasks}`).toBe("[object Tasks]");
  expect(tasks.echo).toBe(tasks.echo);
});

/** Two workers, on which each call takes as many milliseconds as its input says. */
const timed = {
  name: "timed",
  workers: 2,
  start() {
    const freeAt = [0, 0];
    return {
      run({ input }) {
        freeAt.sort((a, b) => a - b);
        freeAt[0] = Math.max(freeAt[0], performance.now()) + input;
        return new Promise((resolve) => setTimeout(resolve, freeAt[0] - performance.now()));
      },
    };
  },
};

test("bounds the queue by default", async () => {
  vi.useFakeTimers();
  const { tasks } = offload(TASKS, { plan: timed });
  for (let n = 0; n < 1002; n++) tasks.any(1);
  await expect(tasks.any(1)).rejects.toThrow("maxQueue is 1000");
});

test("tells a refused caller how long half the queue takes at the measured pace", async () => {
  vi.useFakeTimers();
  const { tasks } = offload(TASKS, { plan: timed, maxQueue: 10 });
  const fillUp = (ms) => {
    for (let n = 0; n < 12; n++) tasks.any(ms);
    return failure(tasks.any(ms)).then((error) => error.retryAfterMs);
  };
  expect(await fillUp(600)).toBe(1000);
  // A rest is not taken for slowness.
  await vi.advanceTimersByTimeAsync(3_600_000);
  expect(await fillUp(60_000)).toBeCloseTo((5 * 600) / 2, -1);
  // Nor is an old pace trusted once nothing ends.
  await vi.advanceTimersByTimeAsync(30_000);
  expect((await failure(tasks.any(1))).retryAfterMs).toBe(30_000);
});
