import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { isMissing, kill } from "@dogged/flaky";
import { WorkerLostError } from "@dogged/offload";
import { UnavailableError } from "@dogged/offload-bullmq";
import { pool } from "@dogged/pool";
import { describe, expect, test } from "vitest";
import { eventually, failure, runScript, stage, TASKS } from "../../offload/test/support.js";
import { fleet } from "../test/fleet.js";

/**
 * A relay to Redis that can swallow its answers, and cut the connections. Once `admits` connections have come through,
 * it does `turnAway` to each new one.
 */
async function relay({ onTestFinished }, { host, port }) {
  const sockets = [];
  const cut = () => sockets.splice(0).map((socket) => socket.destroy());
  const state = { deaf: false, admits: Infinity, turnAway: (socket) => socket.destroy(), cut };
  const server = createServer((near) => {
    sockets.push(near.on("error", () => {}));
    if (state.admits-- <= 0) return state.turnAway(near);
    const far = connect(port, host).on("data", (chunk) => state.deaf || near.write(chunk));
    sockets.push(far.on("error", () => {}));
    near.pipe(far);
  }).listen(0, host);
  await once(server, "listening");
  onTestFinished(() => {
    state.cut();
    server.close();
  });
  return Object.assign(state, { connection: { host, port: server.address().port } });
}

/** Asks a worker's process to end, and gives its exit code and signal. */
function terminate(child) {
  child.kill("SIGTERM");
  return once(child, "exit");
}

// These mostly wait for locks and timeouts, so they run side by side.
describe.skipIf(isMissing("redis-server")).concurrent("when things fail", () => {
  // These two come first, because they are the slowest.
  test("a worker closes even if Redis is away", async (context) => {
    const { redis, machine } = await fleet(context);
    const child = await machine();
    await redis.crash();
    await sleep(100);
    expect(await terminate(child)).toEqual([0, null]);
  });

  test("a worker closes even if its last reply is lost in a proxy with no Redis behind it", async (context) => {
    const { where, caller, machine } = await fleet(context);
    const line = await relay(context, where.connection);
    const child = await machine({ connection: line.connection });
    const scene = stage(context);
    const call = caller().tasks.hold(scene.held("a"));
    await scene.started("a");
    line.deaf = true;
    scene.release();
    expect(await call).toBe("a");
    line.admits = 0;
    line.cut();
    expect(await terminate(child)).toEqual([0, null]);
  });

  test("every input of a pool gets one outcome, in order, though a worker is killed and Redis restarts", async (context) => {
    const { redis, caller, machine } = await fleet(context, { persistent: true });
    const [victim] = await Promise.all([machine(), machine()]);
    const scene = stage(context);
    // Items 40 to 43 hold all four threads, so the kill is sure to catch two tasks.
    const isHeld = (n) => n >= 40 && n < 44;
    const inputs = Array.from({ length: 300 }, (_, n) => (isHeld(n) ? scene.held(`${n}`) : scene.free(`${n}`)));
    const outcomes = [];
    const run = pool(inputs, caller().tasks.hold, { concurrency: 16 });
    const reading = (async () => {
      for await (const outcome of run) outcomes.push(outcome);
    })();

    await Promise.all(["40", "41", "42", "43"].map(scene.started));
    await kill(victim);
    scene.release();
    await scene.started("100");
    await redis.crash();
    await sleep(300);
    await redis.start();
    await reading;

    expect(outcomes.map(({ index }) => index)).toEqual(inputs.map((_, n) => n));
    const lines = scene.lines();
    expect(lines.length).toBe(new Set(lines).size);
    for (const { index, state, value, error } of outcomes) {
      if (state === "ok") expect([value, lines.includes(`${index} ended`)]).toEqual([`${index}`, true]);
      else expect(error).toMatchObject({ name: "WorkerLostError", retryable: false });
    }
    const failed = outcomes.filter(({ state }) => state === "failed");
    expect(failed.filter(({ index }) => isHeld(index)).length).toBeGreaterThanOrEqual(2);
    // Only what was under way at the two blows can be lost.
    expect(failed.length).toBeLessThanOrEqual(2 + 16);
  });

  test.for([
    [0, ["a"]],
    [1, ["a", "a", "a ended"]],
  ])("a lost machine's task is run again only if asked: maxReruns %i", async ([maxReruns, lines], context) => {
    const { caller, machine } = await fleet(context);
    const victim = await machine();
    const scene = stage(context);
    const outcome = caller({ maxReruns })
      .tasks.hold(scene.held("a"))
      .catch((error) => error);
    await scene.started("a");
    await kill(victim);
    scene.release();
    await machine();
    expect(await outcome).toEqual(maxReruns ? "a" : expect.any(WorkerLostError));
    expect(scene.lines()).toEqual(lines);
  });

  test("work that never yields keeps its lock for longer than lockMs", async (context) => {
    const { caller, machine } = await fleet(context);
    await machine();
    const scene = stage(context);
    const call = caller().tasks.hold(scene.held("a", { spin: true }));
    await scene.started("a");
    await sleep(4500);
    scene.release();
    expect(await call).toBe("a");
  });

  test("with no worker left, a started call is unknown, and a waiting one never runs", async (context) => {
    const { caller, machine } = await fleet(context);
    const victim = await machine();
    const scene = stage(context);
    const { tasks } = caller({ giveUpAfterMs: 500 });
    const errors = ["a", "b", "c"].map((label) => failure(tasks.hold(scene.held(label))));
    await Promise.all(["a", "b"].map(scene.started));
    await kill(victim);
    expect(await Promise.all(errors)).toEqual(
      [WorkerLostError, WorkerLostError, UnavailableError].map((type) => expect.any(type)),
    );
    await machine();
    scene.release();
    await caller().tasks.nap(50);
    expect(scene.lines().sort()).toEqual(["a", "b"]);
  });

  test("with Redis away, a sent call is unknown, an unsent one did not run, and later ones work", async (context) => {
    const { redis, caller, worker, inspector } = await fleet(context);
    const { tasks } = caller({ giveUpAfterMs: 3000 });
    const sent = failure(tasks.echo(1));
    const client = inspector();
    await eventually(async () => expect(await client.llen("bull:tasks:wait")).toBe(1));
    client.disconnect();
    await redis.crash();
    expect(await sent).toBeInstanceOf(WorkerLostError);

    const unsent = await failure(tasks.echo(2));
    expect(unsent).toBeInstanceOf(UnavailableError);
    expect(unsent.message).toMatch(/did not run: Redis could not be reached for 3000 ms .*ECONNREFUSED/);
    await expect(caller().ready()).rejects.toThrow(/Cannot connect to Redis: .*ECONNREFUSED/);
    await expect(worker()).rejects.toThrow(/Cannot connect to Redis: .*ECONNREFUSED/);

    await redis.start();
    await worker();
    expect(await tasks.double(2)).toBe(4);
  });

  test("neither side waits for ever on a Redis that takes the connection and says nothing", async (context) => {
    const { where, caller, worker } = await fleet(context);
    const line = await relay(context, where.connection);
    line.deaf = true;
    const connection = { ...line.connection, connectTimeout: 300 };
    await expect(worker({ connection })).rejects.toThrow("Cannot connect to Redis");
    await expect(caller({ connection }).ready()).rejects.toThrow("Cannot connect to Redis");
  });

  test.for([
    ["is cut", (socket) => socket.destroy()],
    ["gets no answer", (socket) => socket.resume()],
  ])("a worker whose last connection %s says so, and its process ends", async ([, turnAway], context) => {
    const { where } = await fleet(context);
    const line = await relay(context, where.connection);
    // A worker opens two connections of its own, and then BullMQ opens a third.
    Object.assign(line, { admits: 2, turnAway });
    const options = JSON.stringify({ ...where, connection: { ...line.connection, connectTimeout: 5000 } });
    const { stdout } = await runScript(`
      import { serve } from "@dogged/offload-bullmq";
      await serve("${TASKS}", { ...${options}, onError() {} }).catch((error) => console.log(error.message));
    `);
    expect(stdout).toMatch(/^Cannot connect to Redis: /);
  });

  test("a call fails if Redis forgets its job", async (context) => {
    const { caller, inspector } = await fleet(context);
    const error = failure(caller().tasks.echo(1));
    const client = inspector();
    await eventually(async () => expect(await client.llen("bull:tasks:wait")).toBe(1));
    await client.flushall();
    expect((await error).message).toBe('The outcome of task "echo" is unknown: its job is gone from Redis');
  });

  test("a job that ends while its caller hears nothing runs once, and its result arrives", async (context) => {
    const { where, caller, worker } = await fleet(context);
    await worker();
    const line = await relay(context, where.connection);
    const { tasks } = caller({ connection: line.connection });
    await tasks.echo(0);
    const scene = stage(context);
    line.deaf = true;
    const call = tasks.hold(scene.free("a"));
    await scene.started("a ended");
    await caller().tasks.echo(0);
    line.cut();
    line.deaf = false;
    expect(await call).toBe("a");
    await tasks.echo(0);
    expect(scene.lines()).toEqual(["a", "a ended"]);
  });

  test("a worker that is told to close finishes its task, and its process ends", async (context) => {
    const { caller, machine } = await fleet(context);
    const child = await machine();
    const scene = stage(context);
    const call = caller().tasks.hold(scene.held("a"));
    await scene.started("a");
    const exited = terminate(child);
    await sleep(100);
    scene.release();
    expect([await call, await exited]).toEqual(["a", [0, null]]);
  });
});
