import { fileURLToPath } from "node:url";
import { printTable } from "../kit/table.js";
import { inFolder, node } from "./cli/run.js";
import { withServer } from "./http/compare.js";

const JOB = fileURLToPath(new URL("journal/job.js", import.meta.url));

export default async function (): Promise<void> {
  const rows: Record<string, string | number>[] = [];
  await inFolder((path) =>
    withServer(false, async (origin) => {
      async function measure(Run: string, Rows: number, ...journal: string[]): Promise<void> {
        const { seconds, cpuUs, megabytes } = await node(JOB, origin, String(Rows), ...journal);
        rows.push({ Run, Rows, Seconds: seconds, "CPU µs a row": cpuUs / Rows, "Peak MB": megabytes });
      }
      await measure("With no journal", 250_000);
      await measure("First", 1_000_000, path("job.journal"));
      await measure("Resumed, with 1,000 rows added", 1_001_000, path("job.journal"));
    }),
  );
  printTable("POSTs through fetchAll, with a journal", rows);
}
