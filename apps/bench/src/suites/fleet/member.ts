// One process of a fleet. It loads, reports that it is ready, and does its calls when it is told to start.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { fetchAll } from "@dogged/fetch";
import { createThrottle } from "@dogged/throttle";
import { redisStore } from "@dogged/throttle-redis";
import Bottleneck from "bottleneck";
import { Redis } from "ioredis";
import { Pool } from "undici";
import { serveJob } from "../../kit/process.js";

export interface Job {
  who: "fetchAll" | "fetchAll, no store" | "throttle.wrap" | "throttle.wrap, no store" | "bottleneck";
  connection: { host: string; port: number };
  name: string;
  url: string;
  calls: number;
  /** The ceiling that is typed in, if any. */
  perSecond?: number;
  /** If set, a wrapped call only waits this long, with no request. */
  timerMs?: number | undefined;
  /** No call is started after this long. */
  mostMs: number;
}

export interface Tally {
  ok: number;
  refused: number;
  cpuMs: number;
}

/** The callers that each process keeps busy when calls are wrapped. */
const CALLERS = 64;

type Limit = (call: () => Promise<void>) => Promise<void>;

async function viaWrapper({ url, calls, timerMs, mostMs }: Job, tally: Tally, limit: Limit): Promise<void> {
  const pool = new Pool(url);
  const endAt = performance.now() + mostMs;
  let left = calls;
  async function wait(): Promise<void> {
    await sleep(timerMs);
    tally.ok++;
  }
  async function request(): Promise<void> {
    const { statusCode, body } = await pool.request({ path: "/", method: "GET" });
    await body.dump();
    if (statusCode === 200) tally.ok++;
    else tally.refused++;
  }
  async function caller(): Promise<void> {
    while (left-- > 0 && performance.now() < endAt) await limit(timerMs ? wait : request);
  }
  await Promise.all(Array.from({ length: CALLERS }, caller));
}

/** Every client connects to Redis in here, so that each is charged for it. */
async function work(job: Job, tally: Tally): Promise<void> {
  const { who, connection, name, url, calls, perSecond } = job;
  if (who === "bottleneck") {
    // A reservoir is its fastest way to a rate: `minTime` cannot go under a millisecond.
    const reservoir = { reservoir: perSecond, reservoirRefreshAmount: perSecond, reservoirRefreshInterval: 1000 };
    const options = { id: name, datastore: "ioredis", Redis, clientOptions: connection, heartbeatInterval: 250 };
    const limiter = new Bottleneck({ ...options, ...reservoir } as Bottleneck.ConstructorOptions);
    await limiter.ready();
    return viaWrapper(job, tally, (call) => limiter.schedule(call));
  }
  const store = who.endsWith("no store") ? undefined : redisStore({ connection, name });
  const throttle = { store, rate: perSecond ? { limit: perSecond, perMs: 1000 } : undefined };
  if (who.startsWith("throttle.wrap")) {
    const limit: Limit = createThrottle(throttle).wrap((call: () => Promise<void>) => call());
    await viaWrapper(job, tally, limit);
  } else {
    const urls = Array.from({ length: calls }, (_, row) => `${url}/${row}`);
    for await (const { state, attempts } of fetchAll(urls, { throttle })) {
      tally.ok += +(state === "ok");
      tally.refused += attempts - +(state === "ok");
    }
  }
  await store?.close();
}

await serveJob((job: Job) => {
  const tally = { ok: 0, refused: 0, cpuMs: 0 };
  once(process, "message").then(async () => {
    const before = process.cpuUsage();
    await work(job, tally);
    const { user, system } = process.cpuUsage(before);
    process.send?.({ ...tally, cpuMs: (user + system) / 1000 });
  });
  return "ready";
});
