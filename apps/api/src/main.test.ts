import { execFile } from "node:child_process";
import { connect } from "node:net";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { launch } from "@dogged/api";
import { isMissing, startRedis } from "@dogged/flaky";
import { expect, test, vi } from "vitest";

const MAIN = fileURLToPath(new URL("../dist/main.js", import.meta.url));
const api = (...args) => promisify(execFile)(process.execPath, [MAIN, ...args]);

async function start({ onTestFinished }, ...flags) {
  const server = await launch(...flags);
  onTestFinished(server.stop);
  return server.url;
}

async function expectBothRoutes(url) {
  expect(await (await fetch(`${url}/fast/a`)).json()).toEqual({ id: "a", workMs: 0 });
  expect(await (await fetch(`${url}/slow/b`)).json()).toMatchObject({ id: "b", digest: expect.any(String) });
}

test.concurrent.for(["inline", "threads", "processes"])("serves both routes with --plan %s", async (plan, context) => {
  await expectBothRoutes(await start(context, `--plan=${plan}`, "--slow-ms=1"));
});

test
  .skipIf(isMissing("redis-server"))
  .concurrent("serves both routes with --plan bullmq and a worker", async (context) => {
    const redis = await startRedis();
    context.onTestFinished(redis.stop);
    const flag = `--redis=redis://127.0.0.1:${redis.connection.port}`;
    await start(context, "worker", flag);
    await expectBothRoutes(await start(context, "--plan=bullmq", "--slow-ms=1", flag));
  });

test
  .skipIf(isMissing("redis-server"))
  .concurrent("answers 503 with Retry-After while the workers or Redis are away", async (context) => {
    const redis = await startRedis();
    context.onTestFinished(redis.stop);
    const url = await start(
      context,
      "--plan=bullmq",
      "--give-up-ms=1",
      `--redis=redis://127.0.0.1:${redis.connection.port}`,
    );
    const expectRefusal = async (why) => {
      const response = await fetch(`${url}/slow/1`);
      expect([response.status, response.headers.get("retry-after")]).toEqual([503, "1"]);
      expect((await response.json()).error).toMatch(why);
    };
    await expectRefusal("no worker has served");
    await redis.crash();
    // A job that is sent before the server has seen the connection close has an unknown outcome.
    await vi.waitFor(() => expectRefusal("Redis could not be reached"), { timeout: 20_000 });
  });

test.concurrent("answers the request under way when told to stop, and waits for no open connection", async ({
  onTestFinished,
}) => {
  const { url, stop } = await launch("--slow-ms=3000", "--workers=1", "--max-queue=0");
  onTestFinished(stop);
  const unused = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
  onTestFinished(() => void unused.destroy());
  const requests = [1, 2].map((id) => fetch(`${url}/slow/${id}`));
  await Promise.race(requests);
  await stop();
  const taken = (await Promise.all(requests)).find(({ ok }) => ok);
  expect(await taken.json()).toHaveProperty("digest");
});

test.concurrent("draws the timeline of both plans", async () => {
  const { stdout } = await api("timeline", "--slow-ms=1");
  expect(stdout.match(/^\w+(?=: [\d.]+ s in all)|\/[a-z]+/gm).join(" ")).toBe(
    "inline /fast /slow /slow /fast threads /fast /slow /slow /fast",
  );
});

test.concurrent.each([
  [["--plan=fibers"], "--plan must be one of inline, threads, processes, bullmq"],
  [["--workers=0"], "--workers must be a whole number from 1 up"],
  [["--plan=bullmq"], "--redis is needed"],
  [["timelime"], "The command must be one of"],
])("refuses %j", async (args, message) => {
  await expect(api("--port=0", ...args)).rejects.toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});
