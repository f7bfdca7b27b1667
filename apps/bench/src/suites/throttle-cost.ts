import { createThrottle } from "@dogged/throttle";
import { isolated, start } from "../kit/process.js";
import { medians } from "../kit/stats.js";
import { printTable } from "../kit/table.js";

const CALLS = 500_000;

async function microsecondsEach(call: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  for (let i = 0; i < CALLS; i++) await call();
  return ((performance.now() - startedAt) * 1000) / CALLS;
}

/** What the throttle costs: time for each call, and sockets and memory for many origins. */
export default async function run(): Promise<void> {
  const lane = createThrottle().lane();
  const ticket = { key: "", args: [], unrepeatable: false, maxWaitMs: Infinity };
  const success = { kind: "success" } as const;
  const wrapped = createThrottle().wrap(async () => {});
  const times = await medians({
    "acquire and release": () => microsecondsEach(() => lane.acquire(ticket).then((permit) => permit.release(success))),
    "a wrapped call": () => microsecondsEach(wrapped),
  });
  printTable("Microseconds for each call", [times]);

  const file = new URL("throttle/origins.js", import.meta.url);
  const { report: ports, child } = await start<number[]>(file, 10_000);
  const rows: Record<string, number>[] = [];
  try {
    for (const count of [5000, 10_000]) rows.push(await isolated(file, ports.slice(0, count)));
  } finally {
    child.kill();
  }
  printTable("One batch, one request to each origin", rows);
}
