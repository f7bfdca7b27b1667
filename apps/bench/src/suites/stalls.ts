import { fetchAll } from "@dogged/fetch";
import { startFlaky } from "@dogged/flaky";
import ky from "ky";
import pMap from "p-map";
import { printTable } from "../kit/table.js";

const LATENCY_MS = 50;
const JOBS = [
  { requests: 60, stalls: 2 },
  { requests: 3000, stalls: 15 },
];

const clients: Record<string, (urls: string[]) => Promise<unknown[]>> = {
  async "fetchAll, no options"(urls) {
    return (await fetchAll(urls).toArray()).filter(({ state }) => state === "ok");
  },
  "p-map + ky, 128 at once, its 10 s timeout retried"(urls) {
    return pMap(urls, (url) => ky(url, { retry: { retryOnTimeout: true } }).text(), { concurrency: 128 });
  },
};

/** Reads of which a few never get an answer to their first request. */
export default async function run(): Promise<void> {
  const rows = [];
  for (const { requests, stalls } of JOBS) {
    const every = requests / stalls;
    for (const [Client, send] of Object.entries(clients)) {
      const server = await startFlaky({
        latencyMs: LATENCY_MS,
        script: ({ path, visit }) => (visit === 1 && Number(path.slice(1)) % every === every / 2 ? "hang" : undefined),
      });
      const startedAt = performance.now();
      const { length } = await send(Array.from({ length: requests }, (_, row) => `${server.url}/${row}`));
      const Seconds = (performance.now() - startedAt) / 1000;
      const Job = `${requests.toLocaleString("en-US")} GETs, ${stalls} stall`;
      rows.push({ Job, Client, Seconds, "Extra requests": server.received.length - requests, Lost: requests - length });
      await server.close();
    }
  }
  printTable(`Answers take ${LATENCY_MS} ms`, rows);
}
