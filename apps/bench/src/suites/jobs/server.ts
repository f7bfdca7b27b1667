import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { listen } from "@dogged/flaky";
import { serveJob } from "../../kit/process.js";
import { visit } from "../cli/rows.js";

const PAGE_SIZE = 100;
const CHUNK = Buffer.alloc(1 << 16, "x");

type Route = (query: URLSearchParams, request: IncomingMessage, response: ServerResponse) => Promise<unknown>;

/** Since `/moved` was last asked: the bytes of files sent or received, and the downloads cut. */
let moved = 0;
let cuts = 0;

/** With `last` the pages say how many they are. Without it each only names the next, as a cursor does. */
const pages: Route = async (query, _, response) => {
  const page = Number(query.get("page") ?? 1);
  const total = Number(query.get("pages"));
  const link = (to: number, relation: string): string => {
    query.set("page", `${to}`);
    return `<?${query}>; rel="${relation}"`;
  };
  if (query.has("delayMs")) await sleep(Number(query.get("delayMs")));
  const links = [page < total ? link(page + 1, "next") : [], query.has("last") ? link(total, "last") : []].flat();
  if (links.length > 0) response.setHeader("link", links.join(", "));
  return Array.from({ length: page > total ? 0 : PAGE_SIZE }, (_, at) => visit((page - 1) * PAGE_SIZE + at));
};

/** Takes ranges, and is cut at even steps through the file, `cuts` times. */
const file: Route = async (query, request, response) => {
  const size = Number(query.get("bytes"));
  const wantedCuts = Number(query.get("cuts"));
  const from = Number(/\d+/.exec(request.headers.range ?? "")?.[0] ?? 0);
  const to = cuts < wantedCuts ? Math.floor((size * ++cuts) / (wantedCuts + 1)) : size;
  const range = from > 0 && { "content-range": `bytes ${from}-${size - 1}/${size}` };
  response.writeHead(range ? 206 : 200, { etag: '"1"', "content-length": size - from, ...range });
  for (let at = from; at < to; at += CHUNK.length) {
    const chunk = CHUNK.subarray(0, to - at);
    moved += chunk.length;
    if (!response.write(chunk)) await once(response, "drain");
  }
  if (to < size) response.socket?.resetAndDestroy();
  else response.end();
};

const routes: Record<string, Route> = {
  "/pages": pages,
  "/file": file,
  async "/upload"(_, request) {
    for await (const chunk of request) moved += chunk.length;
    return {};
  },
  async "/batch"(_, request) {
    const { records } = (await json(request)) as { records: unknown[] };
    return { results: records.map((_, id) => ({ id })) };
  },
  async "/moved"() {
    const bytes = moved;
    moved = cuts = 0;
    return bytes;
  },
};

await serveJob(async () => {
  const { url } = await listen(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url as string, "http://host");
    const body = await routes[pathname]?.(searchParams, request, response);
    if (body !== undefined) response.setHeader("content-type", "application/json").end(JSON.stringify(body));
  });
  return url;
});
