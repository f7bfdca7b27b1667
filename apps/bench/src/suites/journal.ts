import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { listen } from "@dogged/flaky";
import { medians } from "../kit/stats.js";
import { printTable } from "../kit/table.js";
import { inFolder, timed } from "./cli/run.js";

const JOB = fileURLToPath(new URL("journal/job.js", import.meta.url));
const ROUNDS = 5;

async function compare(journal: string, latencyMs: number, count: number): Promise<Record<string, string | number>> {
  const server = await listen((request, response) => {
    const answer = (): unknown => response.setHeader("content-type", "application/json").end('{"id":1}');
    request.resume().on("end", () => (latencyMs > 0 ? setTimeout(answer, latencyMs) : answer()));
  });
  async function perSecond(...path: string[]): Promise<number> {
    rmSync(journal, { force: true });
    return count / Number((await timed(process.execPath, [JOB, server.url, String(count), ...path])).stderr);
  }
  const rate = await medians({ without: () => perSecond(), with: () => perSecond(journal) }, ROUNDS);
  await server.close();
  return {
    "Server answers": latencyMs > 0 ? `In ${latencyMs} ms` : "At once",
    POSTs: count,
    "A second, no journal": rate.without,
    "With a journal": rate.with,
    "Cost, %": 100 * (1 - rate.with / rate.without),
  };
}

export default function (): Promise<void> {
  return inFolder(async (path) => {
    const journal = path("job.journal");
    const rows = [
      await compare(journal, 20, 2000),
      await compare(journal, 20, 20_000),
      await compare(journal, 0, 20_000),
    ];
    printTable(`fetchAll with and without a journal, medians of ${ROUNDS}`, rows);
  });
}
