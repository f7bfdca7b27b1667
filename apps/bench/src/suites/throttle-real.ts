import { RESET, type Scenario } from "@dogged/simulator";
import { printTable } from "../kit/table.js";
import { OURS } from "./servers/clients.js";
import { matches } from "./servers/match.js";

const quick = { latencyMs: 25, range: 2 };
const chance = { failure: 0.08, reset: 0.02 };
const retryAfterMs = 1000;

const servers: Record<string, Scenario> = {
  "2 a second, Retry-After": { ...quick, requests: 80, bucket: { perSecond: 2, burst: 2, retryAfterMs } },
  "latency of 3 s": { requests: 1500, latencyMs: 3000, range: 1.5 },
  "30 a second, no headers": { ...quick, requests: 800, bucket: { perSecond: 30, burst: 10 } },
  "2,000 a second, no headers": { ...quick, requests: 20_000, bucket: { perSecond: 2000, burst: 300 } },
  "400 each 5 s, Retry-After": { ...quick, requests: 2000, window: { limit: 400, ms: 5000, tells: "retry-after" } },
  "a limit that falls to a third": {
    ...quick,
    requests: 3500,
    bucket: { perSecond: 300, burst: 40, retryAfterMs },
    change: { atMs: 7000, rate: 1 / 3 },
  },
  "a limit that triples": {
    ...quick,
    requests: 3000,
    bucket: { perSecond: 80, burst: 10 },
    change: { atMs: 5000, rate: 3 },
  },
  "two clients, one limit": { ...quick, requests: 3000, bucket: { perSecond: 150, burst: 30 }, clients: 2 },
  "2 workers": { ...quick, requests: 800, capacity: { workers: 2, queue: 2 } },
  "500 workers": { requests: 6000, latencyMs: 200, range: 2, capacity: { workers: 500, queue: 0 } },
  "latency varying a hundredfold": { requests: 4000, latencyMs: 300, range: 100 },
  "a limit, 500s, resets and an outage": {
    ...quick,
    requests: 2000,
    bucket: { perSecond: 150, burst: 20 },
    chance,
    outage: { atMs: 4000, forMs: 3000, status: RESET },
  },
  "20 workers that thrash, 500s and resets": {
    requests: 3000,
    latencyMs: 60,
    range: 2,
    capacity: { workers: 20, queue: 60, thrash: 0.02 },
    chance,
  },
};

/** Checks what virtual time found, through fetchAll on real servers. */
export default async function run(): Promise<void> {
  const names = Object.keys(servers);
  const scores = await matches(Object.values(servers).map((scenario) => [scenario, OURS] as const));
  printTable(
    "fetchAll with no options",
    scores.map(({ overIdeal, refusedShare, lost }, at) => ({
      Server: names[at] ?? "",
      "Time over the ideal": overIdeal,
      "Refused, %": +(100 * refusedShare).toFixed(1),
      Lost: lost,
    })),
  );
}
