import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { constant } from "@dogged/backoff";
import { seeded } from "@dogged/flaky";
import { createThrottle } from "@dogged/throttle";
import { expect, test, vi } from "vitest";
import { brisk, collect, faulty, flaky, one, range, serve, useFakeTime } from "../../test/support.js";
import * as browser from "../browser.js";
import { createFetch, fetchAll, HttpError } from "../index.js";

test("five POSTs that finish in reverse, two with an empty 422: the outcomes name those two", async () => {
  const turns = new Map();
  const finished = [];
  const server = await flaky({
    handle: ({ body }) =>
      new Promise((resolve) => {
        turns.set(Number(body), () => resolve({ status: body % 2 ? 422 : 201 }));
        if (turns.size === 5) turns.get(4)();
      }),
  });
  const onOutcome = ({ index }) => finished.push(index) && turns.get(index - 1)?.();
  const visits = range(5).map((json) => ({ url: server.url, method: "POST", json, id: `visit-${json}` }));
  const outcomes = await fetchAll(visits, { onOutcome, throttle: false }).toArray();

  expect(finished).toEqual([4, 3, 2, 1, 0]);
  expect(outcomes.map(({ input }) => input)).toEqual(visits);
  expect(outcomes.filter(({ state }) => state !== "ok")).toMatchObject([
    { id: "visit-1", state: "failed", attempts: 1, response: { status: 422 }, error: expect.any(HttpError) },
    { id: "visit-3", state: "failed", attempts: 1, response: { status: 422 }, error: expect.any(HttpError) },
  ]);
  expect(server.received).toHaveLength(5);
  expect(server.received[0].headers["content-type"]).toBe("application/json");
});

test.each([
  ["undici", fetchAll],
  ["the platform's fetch", browser.fetchAll],
])("on %s, against every fault at once, each outcome agrees with the server's record", async (_, run) => {
  const faults = [500, 429, "reset", "apply-reset", "apply-500", "cut"].map((fault) => [0.04, fault]);
  const server = await flaky({ script: seeded(1, faults), latencyMs: ({ path }) => path.length % 3 });
  const requests = range(600).map((n) => ({ url: `${server.url}/${n}`, method: n % 2 ? "POST" : "GET" }));
  const outcomes = await collect(run(requests, { ...brisk, maxAttempts: 10, concurrency: 32, hedge: false }));

  expect(outcomes.map(({ index }) => index)).toEqual(range(600));
  for (const { index, state, attempts, response, input } of outcomes) {
    const mine = ({ path }) => path === `/${index}`;
    expect(attempts).toBe(server.received.filter(mine).length);
    if (input.method === "GET") expect(response.json().path).toBe(`/${index}`);
    else if (state === "ok") expect(server.applied.filter(mine)).toHaveLength(1);
    else expect([state, server.applied.filter(mine).length < 2]).toEqual(["unknown", true]);
  }
  expect(server.peak).toBeLessThanOrEqual(32);
});

test("a bad request fails alone, in its place", async () => {
  const { url, received } = await faulty();
  const bad = [
    null,
    42,
    "example.org/a",
    "file:///etc/hostname",
    url.replace("//", "//user:secret@"),
    { href: url },
    { url, method: "GET /x" },
    { url, json: {} },
    { url, method: "POST", json: 1n },
    { url, method: "POST", json: 1, body: "1" },
  ];
  const outcomes = await fetchAll([url, ...bad, new URL(url)]).toArray();
  expect(outcomes.map(({ state }) => state)).toEqual(["ok", ...bad.map(() => "failed"), "ok"]);
  for (const { attempts, error } of outcomes.slice(1, -1)) {
    expect([attempts, error.name, error.message.includes("secret")]).toEqual([0, "TypeError", false]);
  }
  expect(received).toHaveLength(2);
});

test("each path reaches the server as fetch would send it", async () => {
  const server = await faulty();
  const paths = [
    "/a",
    "/a/../b",
    "/a/./b",
    "/%2e%2e/c",
    "//d",
    "/é ü?q=a b&r='",
    "/a#part",
    "/a?",
    "\\e",
    "?q",
    "/a\t",
  ];
  for (const path of paths) await fetch(server.url + path);
  await fetchAll(
    paths.map((path) => server.url + path),
    { concurrency: 1 },
  ).toArray();
  const sent = server.received.map(({ path }) => path.replace(/\?$/, ""));
  expect(sent.slice(paths.length)).toEqual(sent.slice(0, paths.length));
});

test("a request that waits to retry holds no slot", async () => {
  const server = await flaky({ script: ({ path }) => (path === "/0" ? 500 : undefined) });
  const urls = range(4).map((n) => `${server.url}/${n}`);
  const run = fetchAll(urls, {
    concurrency: 1,
    order: "completion",
    backoff: constant(3_600_000),
    maxWaitMs: Infinity,
  });
  for (const index of [1, 2, 3]) expect((await run.next()).value.index).toBe(index);
  await run.return();
});

test("time in the queue does not count against a timeout", async () => {
  useFakeTime();
  const fetch = () => new Promise((resolve) => setTimeout(resolve, 60, new Response()));
  const options = { fetch, concurrency: 1, maxAttempts: 1, timeoutMs: 100, totalTimeoutMs: 100 };
  const outcomes = fetchAll(Array(30).fill("http://127.0.0.1/"), options).toArray();
  await vi.advanceTimersByTimeAsync(30 * 100);
  expect((await outcomes).map(({ state }) => state)).toEqual(Array(30).fill("ok"));
});

test("PUTs to one URL go in input order, even when the first is retried", async () => {
  const server = await flaky({ script: ({ body, visit }) => (body === "old" && visit < 3 ? 500 : undefined) });
  const put = (path, body) => ({ url: server.url + path, method: "PUT", body });
  await fetchAll([put("/a", "old"), put("/a", "new")], { backoff: constant(30) }).toArray();
  await fetchAll([put("/b", "old"), put("/c", "new")], { backoff: constant(30), serialBy: () => "all" }).toArray();
  expect(server.applied.map(({ body }) => body)).toEqual(["old", "new", "old", "new"]);
});

test("beforeSend is awaited before each attempt leaves, and if it throws nothing leaves", async () => {
  const server = await faulty(429);
  const seen = [];
  const beforeSend = async ({ attempt, write }) =>
    seen.push([attempt, write, (await sleep(20, server)).received.length]);
  await one({ url: server.url, method: "POST" }, { beforeSend });
  expect(seen).toEqual([
    [1, true, 0],
    [2, true, 1],
  ]);
  const error = new Error("The disk is full");
  const outcome = await one({ url: server.url, method: "POST" }, { beforeSend: () => Promise.reject(error) });
  expect(outcome).toMatchObject({ state: "unsent", attempts: 0, error });
  expect(server.received).toHaveLength(2);
});

test("the source is read no further than maxPending ahead", async () => {
  const server = await flaky({ script: ({ path }) => (path === "/0" ? "hang" : undefined) });
  let read = 0;
  async function* urls() {
    for (;;) yield `${server.url}/${read++}`;
  }
  const run = fetchAll(urls(), { maxPending: 50, hedge: false });
  run.next();
  await vi.waitFor(() => expect(server.received).toHaveLength(50), 20_000);
  expect(read).toBe(50);
  await run.return();
});

test.each(["input", "completion"])(
  "in %s order, a slow reader holds back bodies past maxBufferedBytes",
  async (order) => {
    const body = Buffer.alloc(200_000, "x");
    let served = 0;
    const server = await serve((_, response) => response.end(body, () => served++));
    const run = fetchAll(
      range(100).map(() => server.url),
      { order, concurrency: 4, maxBufferedBytes: 500_000 },
    );
    await run.next();
    await sleep(300);
    expect(served).toBeLessThan(20);
    expect((await collect(run)).map(({ response }) => response.bytes().length)).toEqual(range(99).map(() => 200_000));
  },
);

test("a reader that uses the batch's own throttle is not held up by bodies that wait for it", async () => {
  const server = await serve((_, response) => response.end(Buffer.alloc(300_000)));
  const throttle = createThrottle({ concurrency: 2 });
  const retrying = createFetch({ throttle });
  const sizes = [];
  for await (const _ of fetchAll(
    range(12).map(() => server.url),
    { throttle, maxBufferedBytes: 100_000 },
  )) {
    sizes.push((await (await retrying(server.url)).arrayBuffer()).byteLength);
  }
  expect(sizes).toEqual(range(12).map(() => 300_000));
});

test("progress learns the total of a stream that ends after its last item", async () => {
  const server = await faulty();
  async function* urls() {
    yield server.url;
    await sleep(200);
  }
  const onProgress = vi.fn();
  await collect(fetchAll(urls(), { onProgress }));
  expect(onProgress.mock.lastCall[0]).toMatchObject({ total: 1, done: 1 });
});

test("progress ends with the final counts", async () => {
  const server = await flaky({ script: ({ path, visit }) => ({ "/1": 404, "/2": visit < 2 ? 500 : undefined })[path] });
  const onProgress = vi.fn();
  await fetchAll(
    range(3).map((n) => `${server.url}/${n}`),
    { onProgress },
  ).toArray();
  expect(onProgress.mock.lastCall[0]).toMatchObject({ total: 3, done: 3, ok: 2, failed: 1, retries: 1, inFlight: 0 });
});

test("hooks see the AsyncLocalStorage of their own batch, on connections that another made", async () => {
  const server = await faulty(500);
  const storage = new AsyncLocalStorage();
  for (const name of ["a", "b"]) {
    const seen = new Set();
    const note = () => void seen.add(storage.getStore());
    const options = { concurrency: 2, headers: note, beforeSend: note, onRetry: note, read: note, onOutcome: note };
    await storage.run(name, () =>
      fetchAll(
        range(9).map((n) => `${server.url}/${name}${n}`),
        options,
      ).toArray(),
    );
    expect([...seen]).toEqual([name]);
  }
});

test.each([{ concurrency: 0 }, { order: "any" }, { dispatcher: {} }, { read: 1 }, { retries: 1 }])(
  "the bad option %j throws at once and names itself",
  (options) => expect(() => fetchAll([], options)).toThrow(new RegExp(`^${Object.keys(options)} `)),
);

test("one URL in place of a list is refused", () => {
  expect(() => fetchAll("http://127.0.0.1/")).toThrow(/^requests must be an array/);
});
