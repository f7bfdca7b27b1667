import { deserialize } from "node:v8";
import { freePort, isMissing } from "@dogged/flaky";
import { inline, threads } from "@dogged/offload";
import { bullmq, serve } from "@dogged/offload-bullmq";
import { Queue } from "bullmq";
import { describe, expect, test } from "vitest";
import { contract, workerContract } from "../../offload/test/contract.js";
import { eventually, failure, runScript, stage, TASKS } from "../../offload/test/support.js";
import { fleet } from "../test/fleet.js";

test("refuses a bad option at once, without showing a password", async () => {
  const where = { connection: { host: "127.0.0.1", port: await freePort() }, queue: "q" };
  expect(() => bullmq({ queue: "q" })).toThrow("connection must be a redis:// URL");
  expect(() => bullmq({ ...where, connection: "http://me:se/cret@host" })).toThrow('received "http://...@host"');
  expect(() => bullmq({ ...where, queue: "a:b" })).toThrow('queue must be a name without ":"');
  expect(() => bullmq({ ...where, maxReruns: -1 })).toThrow("maxReruns must be");
  expect(() => bullmq({ ...where, connection: { ...where.connection, keyPrefix: "a" } })).toThrow("use prefix");
  const otherClient = { duplicate() {}, options: { socket: where.connection } };
  expect(() => bullmq({ ...where, connection: otherClient })).toThrow("or an ioredis client");
  await expect(serve(TASKS, { ...where, plan: inline() })).rejects.toThrow("plan must be threads() or processes()");
});

describe.skipIf(isMissing("redis-server"))("bullmq", () => {
  async function makePlan(module, workerOptions, owner) {
    const { where } = await fleet(owner);
    const server = await serve(module, { ...where, plan: threads(workerOptions) });
    owner.onTestFinished(() => server.close());
    return bullmq(where);
  }
  contract(makePlan, { sendsBlobs: false });
  workerContract(makePlan, { onThreads: true });

  test("does not serve a module that is missing", async () => {
    const { where } = await fleet();
    await expect(serve(new URL("./missing.js", TASKS), where)).rejects.toThrow(/Cannot load the tasks in .*missing/);
  });

  test("takes a URL or a client for a connection, and a prefix", async () => {
    const { where, caller, worker, inspector } = await fleet();
    const client = inspector();
    await worker({ connection: client, prefix: "mine" });
    const { tasks } = caller({ connection: `redis://127.0.0.1:${where.connection.port}`, prefix: "mine" });
    expect(await tasks.double(2)).toBe(4);
    expect(await client.keys("bull*")).toEqual([]);
  });

  test("gives each caller its own results, and then keeps nothing of them", async () => {
    const { caller, worker, inspector } = await fleet();
    const calls = [caller().tasks.echo("secret 1"), caller().tasks.throwValue("secret 2").catch(String)];
    await worker();
    expect(await Promise.all(calls)).toEqual(["secret 1", "secret 2"]);
    const client = inspector();
    await eventually(async () => expect(await client.keys("*-*-*")).toEqual([]));
    const events = (await client.xrange("bull:tasks:events", "-", "+")).map(([, fields]) => fields.join(" "));
    expect(events.filter((event) => event.includes("returnvalue"))).toEqual(
      Array(2).fill(expect.stringContaining("returnvalue null ")),
    );
  });

  test("matches replies to calls, small and large, however many are under way", async () => {
    const { caller, worker, inspector } = await fleet();
    await Promise.all([worker(), worker()]);
    const { tasks } = caller();
    const inputs = Array.from({ length: 300 }, (_, n) => `${n} `.repeat(n % 10 ? 1 : 10_000));
    expect(await Promise.all(inputs.map((input) => tasks.echo(input)))).toEqual(inputs);
    const client = inspector();
    await eventually(async () => expect(await client.keys("*:replies:*")).toEqual([]));
  });

  test("stops a task even if the program ends right after the abort", async () => {
    const { where, caller, worker } = await fleet();
    await worker();
    const scene = stage();
    await runScript(`
      import { existsSync } from "node:fs";
      import { setTimeout as sleep } from "node:timers/promises";
      import { offload } from "@dogged/offload";
      import { bullmq } from "@dogged/offload-bullmq";
      const { tasks } = offload("${TASKS}", { plan: bullmq(${JSON.stringify(where)}) });
      const controller = new AbortController();
      tasks.hold(${JSON.stringify(scene.held("a"))}, { signal: controller.signal }).catch(() => {});
      while (!existsSync(${JSON.stringify(scene.log)})) await sleep(5);
      controller.abort();`);
    expect(await caller().tasks.double(1)).toBe(2);
    expect(scene.lines()).toEqual(["a"]);
  });

  test("drops the result of a caller that has died, after resultTtlMs", async () => {
    const { where, worker, inspector } = await fleet();
    await runScript(`
      import { offload } from "@dogged/offload";
      import { bullmq } from "@dogged/offload-bullmq";
      import { Redis } from "ioredis";
      offload("${TASKS}", { plan: bullmq(${JSON.stringify({ ...where, resultTtlMs: 500_000 })}) }).tasks.echo(1);
      const client = new Redis(${JSON.stringify(where.connection)});
      while (!(await client.llen("bull:tasks:wait")));
      process.exit();`);
    await worker();
    const client = inspector();
    const key = await eventually(async () => (await client.keys("*:replies:*"))[0] ?? Promise.reject());
    expect(await client.pttl(key)).toSatisfy((ms) => ms > 400_000 && ms <= 500_000);
  });

  test("pauses every worker for a task's retryAfterMs, which a shorter one does not cut", async () => {
    const { caller, worker, inspector } = await fleet();
    await worker({ plan: threads({ workers: 2 }) });
    const { tasks } = caller();
    const scene = stage();
    const late = failure(tasks.hold(scene.held("a", { error: { retryAfterMs: 1 } })));
    await scene.started("a");
    expect(await failure(tasks.throwFields({ retryAfterMs: 600_000 }))).toMatchObject({ retryAfterMs: 600_000 });
    scene.release();
    await late;
    const client = inspector();
    expect(await client.pttl("bull:tasks:limiter")).toBeGreaterThan(500_000);
  });

  test("starts no task on any worker until a pause is over, and caps it at maxPauseMs", async () => {
    const { caller, worker } = await fleet();
    await Promise.all([worker({ maxPauseMs: 700 }), worker({ maxPauseMs: 700 })]);
    const { tasks } = caller();
    const before = Date.now();
    await failure(tasks.throwFields({ retryAfterMs: Infinity }));
    const endedAt = await Promise.all([1, 2, 3, 4].map((n) => tasks.echo(n).then(Date.now)));
    expect(Math.min(...endedAt) - before).toBeGreaterThanOrEqual(700);
  });

  test("refuses a value past the size limit", async () => {
    const { caller, worker } = await fleet();
    await worker();
    const { tasks } = caller();
    await expect(tasks.echo(new Uint8Array(2 ** 26))).rejects.toThrow(/input .* the limit is 64 MiB/);
    await expect(tasks.fill(2 ** 26)).rejects.toThrow(/result .* the limit is 64 MiB/);
  });

  test("reports a job that someone else put in the queue, and goes on", async () => {
    const { where, caller, worker } = await fleet();
    const errors = [];
    await worker({ onError: (error) => errors.push(error.message) });
    const queue = new Queue(where.queue, { connection: where.connection });
    await queue.add("echo", { to: "someone" });
    await queue.close();
    expect(await caller().tasks.double(1)).toBe(2);
    expect(errors).toEqual(['Job 1 of queue "tasks" is not from the bullmq() plan']);
  });

  test("runs a job as the first release stored it", async () => {
    const { where, worker, inspector } = await fleet();
    await worker();
    const queue = new Queue(where.queue, { connection: where.connection });
    const data = { dogged: 1, caller: "old", input: "/w9BAUkqJAAB", maxReruns: 0, resultTtlMs: 60_000 };
    await queue.add("double", data, { jobId: "old-1" });
    await queue.close();
    const client = inspector();
    const reply = await eventually(
      async () => (await client.hgetBuffer("bull:tasks:dogged:replies:old", "old-1")) ?? Promise.reject(),
    );
    expect(deserialize(reply)).toEqual([[true, 42]]);
  });

  test.each(["", "await work.close();"])("keeps the process alive for a call, and no longer: %s", async (ending) => {
    const { where, worker } = await fleet();
    await worker();
    const { stdout, stderr } = await runScript(`
      import { offload } from "@dogged/offload";
      import { bullmq } from "@dogged/offload-bullmq";
      const work = offload("${TASKS}", { plan: bullmq(${JSON.stringify(where)}) });
      const results = [await work.tasks.nap(100), await work.tasks.nap(101)];
      ${ending}
      console.log(results.join());`);
    expect({ stdout, stderr }).toEqual({ stdout: "100,101\n", stderr: "" });
  });
});
