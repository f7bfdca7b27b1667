import type { Scenario } from "@dogged/simulator";
import { barChart, saveChart } from "../kit/chart.js";
import { printTable } from "../kit/table.js";
import { clients, OURS } from "./servers/clients.js";
import { matches, type Score } from "./servers/match.js";

const servers: Record<string, Scenario> = {
  distant: { requests: 3000, latencyMs: 250, range: 2 },
  flaky: { requests: 3000, latencyMs: 180, range: 2, chance: { failure: 0.12, reset: 0.03 } },
  "Retry-After": { requests: 1500, latencyMs: 30, bucket: { perSecond: 100, burst: 25, retryAfterMs: 1000 } },
  "strict limit": { requests: 1200, latencyMs: 30, bucket: { perSecond: 120, burst: 15, strict: true } },
  quota: { requests: 1000, latencyMs: 30, window: { limit: 250, ms: 3000, tells: "quota" } },
  small: { requests: 1500, latencyMs: 30, capacity: { workers: 6, queue: 10 } },
  thrashing: { requests: 1500, latencyMs: 40, capacity: { workers: 10, queue: 1000, thrash: 0.025 } },
  outage: { requests: 3000, latencyMs: 150, range: 2, outage: { atMs: 1500, forMs: 4000, status: 503 } },
};

const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);
const cell = ({ overIdeal, lost }: Score): string => overIdeal.toFixed(2) + (lost ? ` (${lost} lost)` : "");

/** fetchAll with no options beside peers, against eight real servers that misbehave. */
export default async function run(): Promise<void> {
  const names = Object.keys(servers);
  const scenarios = Object.values(servers);
  // These servers take more than four at once, so a peer held to four would only time out.
  const contestants = Object.keys(clients).filter((client) => !client.endsWith(" 4 at once"));
  const all = await matches(
    contestants.flatMap((client) => scenarios.map((each) => [each, client] as const)),
    6,
  );
  const rows = contestants.map((client, at) => {
    const scores = all.slice(at * names.length, (at + 1) * names.length);
    const mean = Math.exp(sum(scores.map(({ overIdeal }) => Math.log(overIdeal))) / scores.length);
    const refused = Math.max(...scores.map(({ refusedShare }) => refusedShare));
    return { client, scores, mean, refused, lost: sum(scores.map(({ lost }) => lost)) };
  });
  const total = sum(scenarios.map(({ requests }) => requests)).toLocaleString("en-US");

  printTable(
    `Time over the ideal, for ${total} requests in all`,
    rows.map(({ client, scores, mean, refused, lost }) => ({
      Client: client,
      ...Object.fromEntries(scores.map((score, at) => [names[at], cell(score)])),
      "Geometric mean": mean,
      Lost: lost,
      "Most refused, %": 100 * refused,
    })),
  );
  const bars = rows
    .toSorted((a, b) => a.mean - b.mean)
    .map(({ client, mean, lost }) => ({
      label: client,
      value: mean,
      text: `${mean.toFixed(2)}×${lost ? "" : ", none lost"}`,
      alert: lost ? `${lost.toLocaleString("en-US")} lost` : undefined,
      ours: client === OURS,
    }));
  saveChart(
    "servers",
    barChart({ title: `Time over the ideal: ${total} requests to eight misbehaving servers`, bars }),
  );
}
