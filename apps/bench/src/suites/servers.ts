import type { Scenario } from "@dogged/simulator";
import { printTable } from "../kit/table.js";
import { clients } from "./servers/clients.js";
import { match } from "./servers/match.js";
import { rowOf, saveRanking } from "./servers/report.js";
import { tournament } from "./servers/tournament.js";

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

const MATCHES_AT_ONCE = 6;

/** fetchAll with no options beside peers, against eight modelled servers that misbehave, on real ports. */
export default async function run(): Promise<void> {
  // These servers take more than four at once, so a peer held to four would only time out.
  const contestants = Object.keys(clients).filter((client) => !client.endsWith(" 4 at once"));
  const standings = await tournament(contestants, servers, match, MATCHES_AT_ONCE);
  const total = Object.values(servers)
    .reduce((sum, { requests }) => sum + requests, 0)
    .toLocaleString("en-US");

  printTable(
    `Time over the ideal, for ${total} requests in all`,
    standings.map((standing) => ({
      ...rowOf(standing),
      "Most refused, %": 100 * Math.max(...Object.values(standing.scores).map(({ refusedShare }) => refusedShare)),
    })),
  );
  saveRanking("servers", `Time over the ideal: ${total} requests to eight misbehaving servers`, standings);
}
