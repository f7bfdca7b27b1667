import { type HaproxyOptions, type NginxOptions, startHaproxy, startNginx } from "@dogged/flaky";
import { start } from "../kit/process.js";
import { printTable } from "../kit/table.js";
import type { Service } from "./limiters/service.js";
import { OURS } from "./servers/clients.js";
import { race } from "./servers/match.js";
import { rowOf, saveRanking } from "./servers/report.js";
import { tournament } from "./servers/tournament.js";

interface Trial extends Service {
  requests: number;
  /** What a client that knew the limit would need. */
  idealMs: number;
  nginx?: NginxOptions;
  haproxy?: HaproxyOptions;
}

const CLIENTS = [OURS, "ky, 4 at once", "ky, 16 at once", "p-retry, 16 at once", "undici RetryAgent, 16 at once"];
const MATCHES_AT_ONCE = 7;
const latencyMs = 40;

const limitReq = (perSecond: number, settings: string): NginxOptions => ({
  http: `limit_req_zone $server_port zone=rate:1m rate=${perSecond}r/s;`,
  location: `limit_req zone=rate ${settings};`,
});

const trials: Record<string, Trial> = {
  "nginx rate": { requests: 2100, latencyMs, idealMs: 10_300, nginx: limitReq(200, "burst=40 nodelay") },
  "nginx, no burst": { requests: 100, latencyMs, idealMs: 12_400, nginx: limitReq(8, "") },
  "nginx connections": {
    requests: 1500,
    latencyMs,
    idealMs: 10_000,
    nginx: { http: "limit_conn_zone $server_port zone=open:1m;", location: "limit_conn open 6;" },
  },
  "HAProxy rate": {
    requests: 960,
    latencyMs,
    idealMs: 12_000,
    haproxy: {
      rules: [
        "stick-table type ip size 100 expire 1m store http_req_rate(2s)",
        "http-request track-sc0 src",
        "http-request deny deny_status 429 if { sc_http_req_rate(0) gt 160 }",
      ],
    },
  },
  "HAProxy queue": {
    requests: 2000,
    latencyMs,
    idealMs: 10_000,
    haproxy: { rules: ["timeout queue 80ms"], server: "maxconn 8" },
  },
  "express-rate-limit": { requests: 1100, latencyMs, idealMs: 12_100, express: { windowMs: 3000, limit: 250 } },
};

async function match(trial: Trial, client: string): Promise<{ overIdeal: number; lost: number }> {
  const { report: service, child } = await start<string>(new URL("limiters/service.js", import.meta.url), trial);
  try {
    const proxy = trial.nginx
      ? await startNginx(service, trial.nginx)
      : trial.haproxy && (await startHaproxy(service, trial.haproxy));
    const { ms, lost } = await race(client, proxy?.url ?? service, trial.requests).finally(() => proxy?.close());
    return { overIdeal: ms / trial.idealMs, lost };
  } finally {
    child.kill();
  }
}

/** fetchAll with no options beside peers, behind the real nginx, HAProxy and express-rate-limit. */
export default async function run(): Promise<void> {
  const standings = await tournament(CLIENTS, trials, match, MATCHES_AT_ONCE);
  printTable("Time over the ideal", standings.map(rowOf));
  saveRanking("limiters", "Time over the ideal behind nginx, HAProxy and express-rate-limit", standings);
}
