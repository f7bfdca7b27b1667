import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { startNginx, startRedis } from "@dogged/flaky";
import { Redis } from "ioredis";
import { start } from "../../kit/process.js";
import type { Job, Tally } from "./member.js";

const LATENCY_MS = 20;
/** A Redis that has just started grants no shares, in case it has restarted. */
const REDIS_SETTLES_MS = 2500;

export interface Race {
  who: Job["who"];
  processes: number;
  /** nginx's `limit_req`. */
  perSecond: number;
  burst: number;
  isLimitGiven: boolean;
  /** A wrapped call is a timer and not a request, which leaves only the limiter's own cost. */
  isTimer?: boolean;
  /** The job has this many seconds' worth of calls. */
  seconds: number;
}

export interface Result extends Tally {
  ms: number;
  /** Those inside scripts included. */
  redisCommands: number;
  redisCpuMs: number;
}

export type Run = (race: Race) => Promise<Result>;

async function redisLoad(client: Redis): Promise<{ commands: number; cpuMs: number }> {
  const info = await client.info();
  const read = (name: string): number => Number(new RegExp(`^${name}:(.*)`, "m").exec(info)?.[1]);
  return { commands: read("total_commands_processed"), cpuMs: 1000 * (read("used_cpu_sys") + read("used_cpu_user")) };
}

async function race(upstream: string, connection: Job["connection"], client: Redis, setup: Race): Promise<Result> {
  const { who, processes, perSecond, burst, isLimitGiven, seconds } = setup;
  const nginx = await startNginx(upstream, {
    http: `limit_req_zone $server_port zone=api:1m rate=${perSecond}r/s; limit_req_status 429;`,
    location: `limit_req zone=api burst=${burst} nodelay;`,
  });
  const calls = Math.round((perSecond * seconds) / processes);
  const job: Job = { who, connection, name: randomUUID(), url: nginx.url, calls, mostMs: 1500 * seconds };
  if (setup.isTimer) job.timerMs = LATENCY_MS;
  if (isLimitGiven) job.perSecond = who.endsWith("no store") ? perSecond / processes : perSecond;
  const file = new URL("member.js", import.meta.url);
  const members = await Promise.all(Array.from({ length: processes }, () => start(file, job)));
  try {
    const before = await redisLoad(client);
    const startedAt = performance.now();
    const tallies: Tally[] = await Promise.all(
      members.map(async ({ child }) => {
        child.send("start");
        return (await once(child, "message"))[0];
      }),
    );
    const ms = performance.now() - startedAt;
    const after = await redisLoad(client);
    const sum = (name: keyof Tally): number => tallies.reduce((total, tally) => total + tally[name], 0);
    const redis = { redisCommands: after.commands - before.commands, redisCpuMs: after.cpuMs - before.cpuMs };
    return { ms, ok: sum("ok"), refused: sum("refused"), cpuMs: sum("cpuMs"), ...redis };
  } finally {
    for (const { child } of members) child.kill();
    await nginx.close();
  }
}

/** Starts Redis and the server behind nginx, and lends `use` the function that runs one race on them. */
export async function withFleet(use: (run: Run) => Promise<void>): Promise<void> {
  const redis = await startRedis();
  const client = new Redis(redis.connection);
  const upstream = await start<string>(new URL("upstream.js", import.meta.url), LATENCY_MS);
  try {
    await sleep(REDIS_SETTLES_MS);
    await use((setup) => race(upstream.report, redis.connection, client, setup));
  } finally {
    upstream.child.kill();
    client.disconnect();
    await redis.stop();
  }
}
