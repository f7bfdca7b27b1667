import { serveJob } from "../../kit/process.js";
import { median } from "../../kit/stats.js";
import { contests } from "./contests.js";

await serveJob(async ({ contest, name }: { contest: string; name: string }) => {
  const { count, contestants } = contests[contest] as (typeof contests)[string];
  const passes: number[] = [];
  while (passes.length < 9) {
    const before = process.cpuUsage();
    await contestants[name]?.(count);
    const { user, system } = process.cpuUsage(before);
    passes.push(((user + system) * 1000) / count);
  }
  // The first passes compile the code and grow the heap.
  return median(passes.slice(4));
});
