import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { isMissing, kill, type RedisOptions, startRedis } from "@dogged/flaky";
import { describe, type TestContext, test } from "vitest";
import { busiestWindow } from "../test/windows.js";

const MEMBER = fileURLToPath(new URL("../test/member.js", import.meta.url));
const rate = { limit: 100, perMs: 1000 };
const CALLS = 200;

async function startFleet({ expect, onTestFinished }: TestContext, options?: RedisOptions) {
  const redis = await startRedis(options);
  onTestFinished(redis.stop);
  function join(calls = CALLS) {
    const job = JSON.stringify({ connection: redis.connection, rate, calls });
    const child = spawn(process.execPath, [MEMBER, job], { stdio: ["ignore", "pipe", "inherit"] });
    onTestFinished(() => kill(child));
    const member = { child, sent: [] as { at: number }[], events: [] as string[], ended: once(child, "close") };
    createInterface(child.stdout).on("line", (text) => {
      const line = JSON.parse(text);
      if (line.event) member.events.push(line.event);
      else member.sent.push(line);
    });
    return member;
  }
  const members = [join(), join(), join(), join()];
  await expect.poll(() => members.every(({ sent }) => sent.length >= 25), { timeout: 30_000 }).toBe(true);

  /** Every process ends by itself with all its calls made, and no window has held more than the ceiling. */
  async function expectAllDone(survivors = members) {
    for (const { ended, sent } of survivors) {
      expect(await ended).toEqual([0, null]);
      expect(sent).toHaveLength(CALLS);
    }
    const all = members.flatMap(({ sent }) => sent);
    expect(busiestWindow(all, rate.perMs)).toBe(rate.limit);
  }
  return { redis, members, join, expectAllDone };
}

describe.skipIf(isMissing("redis-server")).concurrent("four processes keep to 100 a second", () => {
  test("when one of them is killed", async (context) => {
    const { members, expectAllDone } = await startFleet(context);
    for (const { child } of members.slice(0, 1)) await kill(child);
    await expectAllDone(members.slice(1));
  });

  test("when Redis is killed for good", async (context) => {
    const { redis, members, expectAllDone } = await startFleet(context);
    await redis.crash();
    await expectAllDone();
    for (const { events } of members) context.expect(events.at(-1)).toBe("disconnect");
  });

  test.for([false, true])("when Redis restarts and a fifth joins (persistent: %s)", async (persistent, context) => {
    const { redis, members, join, expectAllDone } = await startFleet(context, { persistent });
    await redis.crash();
    await context.expect.poll(() => members.every(({ events }) => events.at(-1) === "disconnect")).toBe(true);
    members.push(join());
    await redis.start();
    await expectAllDone();
    for (const { events } of members.slice(0, 4)) context.expect(events.at(-1)).toBe("reconnect");
  });

  test("when Redis freezes for longer than a lease", async (context) => {
    const { redis, expectAllDone } = await startFleet(context);
    setTimeout(redis.freeze(), 3500);
    await expectAllDone();
  });
});
