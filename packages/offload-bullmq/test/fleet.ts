import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { kill, printed, startRedis } from "@dogged/flaky";
import { offload, threads } from "@dogged/offload";
import { bullmq, serve } from "@dogged/offload-bullmq";
import { Redis } from "ioredis";
import * as vitest from "vitest";
import { TASKS } from "../../offload/test/support.js";

/** A Redis, with ways to add callers and workers that all end with the test. A concurrent test passes its context. */
export async function fleet({ onTestFinished } = vitest, redisOptions = {}) {
  const redis = await startRedis(redisOptions);
  onTestFinished(redis.stop);
  const where = { connection: redis.connection, queue: "tasks" };
  return {
    redis,
    where,
    caller(options = {}) {
      const work = offload(TASKS, { plan: bullmq({ ...where, ...options }) });
      onTestFinished(() => work.close());
      return work;
    },
    async worker(options = {}) {
      const server = await serve(TASKS, { ...where, plan: threads({ workers: 1 }), ...options });
      onTestFinished(() => server.close());
      return server;
    },
    /** A worker with two threads in a process of its own, which can be killed. */
    async machine(options = {}) {
      const script = fileURLToPath(new URL("./machine.js", import.meta.url));
      const args = [script, TASKS.href, JSON.stringify({ ...where, lockMs: 2000, ...options })];
      const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
      onTestFinished(() => kill(child));
      await printed(child, "serving");
      return child;
    },
    inspector() {
      const client = new Redis(redis.connection);
      onTestFinished(() => client.disconnect());
      return client;
    },
  };
}
