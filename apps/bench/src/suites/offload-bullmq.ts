// Calls per second through Redis, each with its result, against BullMQ used directly. Needs redis-server.
import { startRedis } from "@dogged/flaky";
import { isolated, start } from "../kit/process.js";
import { median } from "../kit/stats.js";
import { printTable } from "../kit/table.js";
import { CONTESTANTS, type Where } from "./offload-bullmq/contestants.js";

const ROUNDS = 3;

/** Calls per second, by the name of the load. */
type Rates = Record<string, number>;

async function measure(who: string, where: Where): Promise<Rates> {
  const { child } = await start(new URL("offload-bullmq/machine.js", import.meta.url), { who, where });
  return isolated<Rates>(new URL("offload-bullmq/caller.js", import.meta.url), { who, where }).finally(() =>
    child.kill(),
  );
}

export default async function run(): Promise<void> {
  const redis = await startRedis();
  const { connection } = redis;
  const samples = Object.keys(CONTESTANTS).map((who) => ({ who, rounds: [] as Rates[] }));
  try {
    for (let round = 0; round < ROUNDS; round++) {
      for (const [at, { who, rounds }] of samples.entries()) {
        rounds.push(await measure(who, { connection, queue: `queue-${round}-${at}` }));
      }
    }
  } finally {
    await redis.stop();
  }
  const rows = Object.keys(samples[0]?.rounds[0] ?? {}).map((input) => ({
    input,
    ...Object.fromEntries(samples.map(({ who, rounds }) => [who, median(rounds.map((rates) => rates[input] ?? 0))])),
  }));
  printTable("Calls per second, with one worker process that takes two jobs at once", rows);
}
