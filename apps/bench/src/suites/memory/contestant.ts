import { pool } from "@dogged/pool";
import { serveJob } from "../../kit/process.js";

await serveJob(async ({ count, origin }: { count: number; origin?: string }) => {
  function* urls(): Iterable<string> {
    for (let id = 0; id < count; id++) yield `${origin}/small/${id}`;
  }
  // Loaded only for its own row, or its code would count in the pool's heap.
  const run = origin ? (await import("@dogged/fetch")).fetchAll(urls()) : pool(urls(), async (url) => url.length);
  let most = 0;
  for await (const { index, state } of run) {
    if (state !== "ok") throw new Error(`Input ${index} is ${state}`);
    if (index % (count / 20) !== count / 40) continue;
    globalThis.gc?.();
    most = Math.max(most, process.memoryUsage().heapUsed);
  }
  return most / 1e6;
});
