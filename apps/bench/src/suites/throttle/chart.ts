import { factorAt, type Scenario, simulate } from "@dogged/simulator";
import { type Chart, lineChart } from "../../kit/chart.js";

const STEP_MS = 250;

/** The sending rate against a scenario's token bucket, over time. */
export async function rateChart(title: string, scenario: Scenario): Promise<Chart> {
  const counts: number[] = [];
  const refusedIn = new Set<number>();
  await simulate(scenario, 1, {
    observe(_row, sentAt, { status }) {
      const step = Math.floor(sentAt / STEP_MS);
      counts[step] = (counts[step] ?? 0) + 1;
      if (status === 429) refusedIn.add(step);
    },
  });
  // The job ends partway through the last step.
  const sent = Array.from(counts.slice(0, -1), (count = 0, step) => {
    return [(step * STEP_MS) / 1000, (count * 1000) / STEP_MS] as const;
  });
  const perSecond = scenario.bucket?.perSecond ?? 0;
  const limit = sent.map(([seconds]) => [seconds, perSecond * factorAt(scenario, "rate", seconds * 1000)] as const);
  return lineChart({
    title,
    xLabel: "seconds",
    yLabel: "requests a second",
    series: [
      { name: "server's limit", points: limit, style: "limit" },
      { name: "sent", points: sent },
      { name: "refused", points: sent.filter((_, step) => refusedIn.has(step)), style: "events" },
    ],
  });
}
