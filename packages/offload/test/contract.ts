import { AsyncLocalStorage } from "node:async_hooks";
import { getEventListeners } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { OverloadedError, offload, WorkerLostError } from "@dogged/offload";
import { pool } from "@dogged/pool";
import { retryable } from "@dogged/retry";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { eventually, failure, stage, TASKS } from "./support.js";
import { UNSENDABLE } from "./tasks.js";

/** `makePlan(module, workerOptions, owner)` gives the plan under test, and leaves its clean-up to `owner`. */
function opener(makePlan, owner = { onTestFinished }) {
  return async ({ module = TASKS, maxQueue = undefined, ...workerOptions } = {}) => {
    const work = offload(module, { plan: await makePlan(module, { workers: 1, ...workerOptions }, owner), maxQueue });
    owner.onTestFinished(() => work.close());
    return work;
  };
}

/** What holds under every plan. */
export function contract(makePlan, { sendsBlobs }) {
  const open = opener(makePlan);

  // Starting a worker costs more than most tests, so those that leave nothing behind in it share one.
  let tasks;
  beforeAll(async () => {
    const cleanups = [];
    ({ tasks } = await opener(makePlan, { onTestFinished: (cleanup) => cleanups.unshift(cleanup) })());
    return async () => {
      for (const cleanup of cleanups) await cleanup();
    };
  });

  test("calls plain, async and default exports", async () => {
    expect(await Promise.all([tasks.echo("a"), tasks.double(2), tasks.default()])).toEqual(["a", 4, "default"]);
  });

  test("calls the exports of a CommonJS module", async () => {
    const { tasks } = await open({ module: new URL("./tasks.cjs", import.meta.url) });
    expect(await tasks.triple(2)).toBe(6);
  });

  test("keeps the type and content of values", async () => {
    const ring = { list: [1n, -0, Number.NaN, undefined, null, "é\ud800"], at: new Date(5), pattern: /a/g };
    ring.self = ring;
    const bytes = { buffer: Buffer.from("hi"), floats: new Float64Array([0.5]), raw: new Uint8Array([1]).buffer };
    for (const value of [undefined, null, 0, "", ring, bytes, new Map([[1, new Set([Buffer.from("x")])]])]) {
      expect(await tasks.echo(value)).toStrictEqual(value);
    }
    expect(await tasks.text({ bytes: Buffer.from("héllo") })).toBe("héllo");
    expect((await tasks.echo({ pad: "abc", floats: bytes.floats })).floats.buffer.byteLength).toBe(8);
  });

  test("steps over the holes of a sparse array", async () => {
    const byId = await tasks.echo(Object.assign([1], { 4000000000: Buffer.from("x") }));
    expect(Object.entries(byId)).toStrictEqual([
      ["0", 1],
      ["4000000000", Buffer.from("x")],
    ]);
  });

  test("reads an input at the call, even if it waits", async () => {
    const input = { n: 0 };
    const calls = [1, 2, 3].map((n) => tasks.echo(Object.assign(input, { n })));
    expect(await Promise.all(calls)).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
  });

  test("takes buffers to transfer, in both directions", async () => {
    const bytes = new Uint8Array([1, 2]);
    expect(await tasks.echo(bytes, { transfer: [bytes.buffer] })).toEqual(new Uint8Array([1, 2]));
    expect(await tasks.fill(2)).toEqual(new Uint8Array([7, 7]));
  });

  test("copies a small Buffer that it is told to transfer, since others share its memory", async () => {
    const [small, neighbour] = [Buffer.from("a"), Buffer.from("b")];
    expect(await tasks.echo(small, { transfer: [small.buffer, small.buffer] })).toEqual(Buffer.from("a"));
    expect(`${neighbour} ${await tasks.greet()}`).toBe("b hi");
  });

  if (sendsBlobs) {
    test("delivers a Blob whole", async () => {
      expect(await (await tasks.echo(new Blob(["abc"]))).text()).toBe("abc");
    });
  } else {
    test("refuses a Blob", async () => {
      await expect(tasks.echo(new Blob(["abc"]))).rejects.toThrow('The input of task "echo" cannot be sent');
    });
  }

  test("keeps the errors inside an input or a result", async () => {
    const [many, dom] = await tasks.echo(await tasks.settle());
    expect(many.reason).toBeInstanceOf(AggregateError);
    expect(many.reason.errors).toMatchObject([{ name: "TypeError", message: "one", code: 1 }]);
    expect(dom.reason).toBeInstanceOf(Error);
    expect(dom.reason).toMatchObject({ name: "AbortError", code: 20 });
  });

  test("keeps an error's name, stack, cause and fields", async () => {
    const error = await failure(tasks.failRichly());
    expect(error).toBeInstanceOf(RangeError);
    expect(error).toMatchObject({ name: "QuotaError", message: "over quota", status: 429, body: Buffer.from("no") });
    expect(error.stack).toMatch(/failRichly .*tasks\.js/);
    expect(error.used).toEqual(new Map([["a", 1n]]));
    expect(error.cause).toBeInstanceOf(Error);
    expect(error.cause).toMatchObject({ message: "socket closed", code: "ECONNRESET", cause: "deep" });
    expect(error.self).toBe(error);
    expect(Object.keys(error)).toEqual(["name", "status", "used", "body", "self"]);

    expect((await failure(tasks.failMany())).errors).toMatchObject([{ name: "TypeError", code: 1 }]);
    expect(await failure(tasks.failAsDom())).toMatchObject({ name: "AbortError", code: 20 });
  });

  test("rejects with whatever else a task throws", async () => {
    for (const value of [undefined, null, "text", { code: 1 }]) {
      expect(await failure(tasks.throwValue(value))).toEqual(value);
    }
    expect((await failure(tasks.throwFunction())).message).toMatch('The error of task "throwFunction" cannot be sent');
  });

  test("names an export that is missing or is no function", async () => {
    for (const name of ["ecko", "notATask", "constructor"]) {
      const error = await failure(tasks[name]());
      expect(error).toMatchObject({ name: "TypeError", retryable: false });
      expect(error.message).toMatch(new RegExp(`exports no task "${name}"; it has .*echo`));
    }
  });

  test("says which value cannot be sent, and keeps its worker", async () => {
    const worker = await tasks.whoAmI();
    for (const [kind, make] of Object.entries(UNSENDABLE)) {
      expect((await failure(tasks.echo(make()))).message, kind).toMatch('The input of task "echo" cannot be sent');
      const error = await failure(tasks.returnUnsendable(kind));
      expect(error.message, kind).toMatch('The result of task "returnUnsendable" cannot be sent');
      expect(error.retryable).toBe(false);
    }
    for (const [kind, where] of Object.entries({
      function: ".callback is a value of type function",
      "function in a list": '["to do"][1].steps[1] is a value of type function',
      "field of a list": ".callback is a value of type function",
      "url in a field of a list": ".next ",
      "sparse list": "[4000000000] is a value of type function",
      "map value": ".get('b').values()[1] is a value of type symbol",
      "map key": ".keys()[1] is a value of type function",
      arguments: "[0] is a value of type Arguments",
      promise: "[0] cannot be copied",
      proxy: " is a value of type Proxy",
      "deep list": `${".next".repeat(12)}... is nested more than 1000 levels deep`,
    })) {
      await expect(tasks.echo(UNSENDABLE[kind]()), kind).rejects.toThrow(`sent: input${where}`);
      await expect(tasks.returnUnsendable(kind), kind).rejects.toThrow(`sent: result${where}`);
    }
    expect(await tasks.whoAmI()).toBe(worker);
  });

  test("does not start a call that is already aborted", async () => {
    const { tasks } = await open();
    const scene = stage();
    expect(await failure(tasks.hold(scene.free("a"), { signal: AbortSignal.abort("early") }))).toBe("early");
    await tasks.hold(scene.free("c"));
    expect(scene.lines()).toEqual(["c", "c ended"]);
  });

  test("stops a running task on abort, with the caller's reason", async () => {
    const { tasks } = await open();
    const scene = stage();
    const controller = new AbortController();
    const call = tasks.hold(scene.held("a"), { signal: controller.signal });
    await scene.started("a");
    controller.abort(new Error("mine"));
    expect(await failure(call)).toBe(controller.signal.reason);
    expect(await tasks.double(1)).toBe(2);
    scene.release();
    await tasks.nap(50);
    expect(scene.lines()).toEqual(["a"]);
  });

  test("times out a task, and forbids a retry", async () => {
    const { tasks } = await open();
    const error = await failure(tasks.nap(600_000, { timeoutMs: 20 }));
    expect(error).toMatchObject({ name: "TimeoutError", retryable: false });
    expect(await tasks.nap(20, { timeoutMs: Infinity })).toBe(20);
  });

  test("refuses a call past maxQueue at once, and takes calls again when there is room", async () => {
    const { tasks } = await open({ maxQueue: 1 });
    const scene = stage();
    const taken = [tasks.hold(scene.held("a")), tasks.hold(scene.held("b"))];
    const error = await failure(tasks.hold(scene.free("c")));
    expect(error).toBeInstanceOf(OverloadedError);
    expect(error.retryAfterMs).toBeGreaterThan(0);
    scene.release();
    expect(await Promise.all(taken)).toEqual(["a", "b"]);
    expect(await tasks.double(1)).toBe(2);
    expect(scene.lines()).not.toContain("c");
  });

  test("finishes every call on close, and refuses later ones", async () => {
    const work = await open();
    const results = [];
    for (const ms of [30, 31, 32]) work.tasks.nap(ms).then((value) => results.push(value));
    const closing = work[Symbol.asyncDispose]();
    await expect(work.tasks.echo(1)).rejects.toThrow("were closed");
    await closing;
    expect(results.sort()).toEqual([30, 31, 32]);
  });

  test("gives tasks that pool and retryable take as they are", async () => {
    const { tasks } = await open({ workers: 2 });
    const outcomes = await pool([1, 2, 3, 4, 5], tasks.double, { concurrency: 3 }).toArray();
    expect(outcomes.map((outcome) => outcome.value)).toEqual([2, 4, 6, 8, 10]);
    expect(await retryable(tasks.failOnce, { backoff: () => 0 })(stage().log)).toBe("recovered");
  });

  test("keeps each caller's async context, and leaves no listener on a shared signal", async () => {
    const work = await open();
    await work.ready();
    const storage = new AsyncLocalStorage();
    const { signal } = new AbortController();
    const ids = Array.from({ length: 50 }, (_, id) => id);
    const call = (id) => work.tasks.echo(id, { signal }).then(() => storage.getStore());
    expect(await Promise.all(ids.map((id) => storage.run(id, call, id)))).toEqual(ids);
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });
}

/** What holds under every plan that has workers. */
export function workerContract(makePlan, { onThreads }) {
  const open = opener(makePlan);

  test("stops a task that never yields", async () => {
    const { tasks } = await open();
    const scene = stage();
    const controller = new AbortController();
    const call = tasks.hold(scene.held("a", { spin: true }), { signal: controller.signal });
    await scene.started("a");
    controller.abort("enough");
    expect(await failure(call)).toBe("enough");
    await expect(tasks.hold(scene.held("b", { spin: true }), { timeoutMs: 50 })).rejects.toThrow("Timed out");
    expect(await tasks.double(1)).toBe(2);
  });

  test("starts calls in order, and drops an aborted one from the queue", async () => {
    const { tasks } = await open();
    const scene = stage();
    const controller = new AbortController();
    const kept = [tasks.hold(scene.held("a")), tasks.hold(scene.free("b"))];
    const dropped = tasks.hold(scene.free("x"), { signal: controller.signal });
    kept.push(tasks.hold(scene.free("c"), { signal: new AbortController().signal }));
    await scene.started("a");
    controller.abort("gone");
    expect(await failure(dropped)).toBe("gone");
    scene.release();
    await Promise.all(kept);
    expect(scene.lines()).toEqual(["a", "a ended", "b", "b ended", "c", "c ended"]);
  });

  test("counts a timeout from the start of the work, not of the wait in the queue", async () => {
    const { tasks } = await open();
    const [first, second] = [stage(), stage()];
    const timeoutMs = 654_321;
    const timers = vi.spyOn(globalThis, "setTimeout");
    onTestFinished(() => timers.mockRestore());
    const isCounting = () => timers.mock.calls.some(([, ms]) => ms === timeoutMs);
    const calls = [tasks.hold(first.held("a")), tasks.hold(second.held("b"), { timeoutMs })];
    await first.started("a");
    expect(isCounting()).toBe(false);
    first.release();
    await eventually(() => expect(isCounting()).toBe(true));
    second.release();
    expect(await Promise.all(calls)).toEqual(["a", "b"]);
  });

  test.each([
    ["exit", /code:? 3/],
    ["throwUncaught", onThreads ? "out of nowhere" : "exited with code 1"],
    ["hog", onThreads ? "out of memory" : "killed by SIGABRT"],
  ])("fails only the task whose worker is lost: %s", async (name, why) => {
    const { tasks } = await open({ workers: 2, maxMemoryMb: 48 });
    const scene = stage();
    const neighbour = tasks.hold(scene.held("a"));
    await scene.started("a");
    const [error, queued] = await Promise.all([failure(tasks[name](3)), tasks.double(1)]);
    expect(error).toBeInstanceOf(WorkerLostError);
    expect(error.retryable).toBe(false);
    expect(error.message).toMatch(`The outcome of task "${name}" is unknown`);
    expect(error.message).toMatch(why);
    scene.release();
    expect([await neighbour, queued]).toEqual(["a", 2]);
  });

  test("lets a task's background work go on between calls", async () => {
    const { tasks } = await open();
    const scene = stage();
    await tasks.writeWhenIdle(scene.log);
    await scene.started("later");
  });

  test("never fails a call because another was aborted as it ended", async () => {
    const { tasks } = await open();
    for (let round = 0; round < 6; round++) {
      await tasks.echo(0);
      const controller = new AbortController();
      const doomed = tasks.echo(1, { signal: controller.signal }).catch(() => {});
      const next = tasks.echo(2);
      await nextTurn();
      // Blocks, so that an answer is on its way when the abort comes.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
      controller.abort();
      expect(await next).toBe(2);
      await doomed;
    }
  });
}
