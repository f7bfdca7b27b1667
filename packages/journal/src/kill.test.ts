import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { seededRandom, startFlaky } from "@dogged/flaky";
import { test } from "../test/support.js";

const JOB = `${import.meta.dirname}/../test/job.mjs`;
const INPUTS = 450;
const KILLS = 8;
const CONCURRENCY = 8;

test.concurrent.for(["fetch", "openai"])(
  "a program on %s, killed eight times, applies nothing twice and gives each input its own result or unknown",
  async (kind, { path, expect, onTestFinished }) => {
    const random = seededRandom(kind);
    const killPoints = Array.from({ length: KILLS }, (_, at) => Math.floor((at + random() * 0.6) * 45) + 1);
    let child: ChildProcess;
    const server = await startFlaky({
      latencyMs: () => Math.floor(random() * 4),
      script: () => void (killPoints.includes(server.received.length) && child.kill("SIGKILL")),
      handle: ({ body }) => ({ body: { answer: `answer to ${JSON.parse(body).input}` } }),
    });
    onTestFinished(server.close);
    async function run() {
      const args = [JOB, kind, server.url, path, `${INPUTS}`, `${CONCURRENCY}`];
      child = spawn(process.execPath, ["--liftoff-only", ...args], { stdio: ["ignore", "pipe", "inherit"] });
      const [output, [, signal]] = await Promise.all([text(child.stdout), once(child, "close")]);
      await expect.poll(() => server.sockets.size, { timeout: 30_000 }).toBe(0);
      return signal ?? JSON.parse(output);
    }

    for (let kill = 0; kill < KILLS; kill++) expect(await run()).toBe("SIGKILL");
    const results: string[] = await run();

    const sent = server.received.map(({ body }) => JSON.parse(body).input);
    expect(new Set(sent).size).toBe(sent.length);
    expect(results).toHaveLength(INPUTS);
    const others = results.filter((result, at) => result !== `answer to n${at}`);
    expect(new Set(others)).toEqual(new Set(["unknown"]));
    // A kill catches the calls in flight, and those that ended in the same turn of the event loop.
    expect(others.length).toBeLessThanOrEqual(KILLS * 2 * CONCURRENCY);
  },
);
