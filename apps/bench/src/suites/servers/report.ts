// How the suites that compare clients on many servers show their results.
import { barChart, saveChart } from "../../kit/chart.js";
import { OURS } from "./clients.js";
import type { Score } from "./match.js";
import type { Standing } from "./tournament.js";

type Result = Standing<Pick<Score, "overIdeal" | "lost">>;

function totalsOf({ scores }: Result): { mean: number; lost: number } {
  const all = Object.values(scores);
  return {
    mean: all.reduce((product, { overIdeal }) => product * overIdeal, 1) ** (1 / all.length),
    lost: all.reduce((sum, { lost }) => sum + lost, 0),
  };
}

/** A client's row of the table: a cell for each server, and then its totals. */
export function rowOf(standing: Result): Record<string, string | number> {
  const { mean, lost } = totalsOf(standing);
  const cells = Object.entries(standing.scores).map(([server, score]) => [
    server,
    score.overIdeal.toFixed(2) + (score.lost ? ` (${score.lost} lost)` : ""),
  ]);
  return { Client: standing.client, ...Object.fromEntries(cells), "Geometric mean": mean, Lost: lost };
}

/** Draws a bar for each client, the fastest first. */
export function saveRanking(name: string, title: string, standings: readonly Result[]): void {
  const bars = standings.map((standing) => {
    const { mean, lost } = totalsOf(standing);
    return {
      label: standing.client,
      value: mean,
      text: `${mean.toFixed(2)}×${lost ? "" : ", none lost"}`,
      alert: lost ? `${lost.toLocaleString("en-US")} lost` : undefined,
      ours: standing.client === OURS,
    };
  });
  saveChart(name, barChart({ title, bars: bars.toSorted((a, b) => a.value - b.value) }));
}
