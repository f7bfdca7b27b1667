import { draw, type Kind, kinds, type Result, simulate } from "@dogged/simulator";
import { saveChart } from "../kit/chart.js";
import { printTable } from "../kit/table.js";
import { rateChart } from "./throttle/chart.js";

const SEEDS = 20;
/** The rules were tuned on lower seeds, and the tests use others again. */
const FIRST_SEED = 60_000;

type Job = Result & { requests: number };

const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);

const summary = (kind: string, jobs: Job[]) => ({
  Server: kind,
  "Mean time": sum(jobs.map(({ overIdeal }) => overIdeal)) / jobs.length,
  "Worst time": Math.max(...jobs.map(({ overIdeal }) => overIdeal)),
  "Mean refused, %": +((100 * sum(jobs.map(({ refused, requests }) => refused / requests))) / jobs.length).toFixed(1),
  "Good rows lost": sum(jobs.map(({ lost }) => lost)),
});

/** The throttle against seeded random servers, in virtual time. The figures are the same on any machine. */
export default async function run(): Promise<void> {
  const rows = [];
  const all: Job[] = [];
  for (const kind of Object.keys(kinds) as Kind[]) {
    const jobs: Job[] = [];
    for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
      const scenario = draw(kind, seed);
      jobs.push({ ...(await simulate(scenario, seed)), requests: scenario.requests });
    }
    rows.push(summary(kind, jobs));
    all.push(...jobs);
  }
  printTable(`Time over the ideal, on ${SEEDS} servers of each kind`, [...rows, summary(`All ${all.length}`, all)]);

  const server = { latencyMs: 30, range: 2 };
  saveChart(
    "throttle",
    await rateChart("A limit with no headers, which falls", {
      ...server,
      requests: 8000,
      bucket: { perSecond: 300, burst: 30 },
      change: { atMs: 18_000, rate: 0.4 },
    }),
    await rateChart("A limit with Retry-After: 1, which rises", {
      ...server,
      requests: 8000,
      bucket: { perSecond: 120, burst: 30, retryAfterMs: 1000 },
      change: { atMs: 18_000, rate: 2.5 },
    }),
  );
}
