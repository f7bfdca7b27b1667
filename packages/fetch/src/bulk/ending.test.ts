import { execFile } from "node:child_process";
import { getEventListeners } from "node:events";
import { promisify } from "node:util";
import { constant } from "@dogged/backoff";
import { expect, test, vi } from "vitest";
import { brisk, closedPort, collect, faulty, flaky, range } from "../../test/support.js";
import { fetchAll, PoolError, StoppedError } from "../index.js";

const posts = (server, count) => range(count).map((json) => ({ url: server.url, method: "POST", json }));
const states = (outcomes) => outcomes.map(({ state }) => state);
const arrived = (server, count) => vi.waitFor(() => expect(server.received).toHaveLength(count), 20_000);

test("an abort leaves writes in flight unknown and queued ones unsent, and then surfaces", async () => {
  const server = await flaky({ script: ({ body }) => (body === "0" ? undefined : "apply-hang") });
  const controller = new AbortController();
  const options = { ...brisk, concurrency: 2, signal: controller.signal };
  const ended = fetchAll(posts(server, 5), options)
    .toArray()
    .catch((error) => error);
  await arrived(server, 3);
  controller.abort(new Error("enough"));
  const error = await ended;
  expect(error).toBeInstanceOf(PoolError);
  expect(error.cause).toBe(controller.signal.reason);
  expect(states(error.outcomes)).toEqual(["ok", "unknown", "unknown", "unsent", "unsent"]);
  expect(server.received).toHaveLength(3);
});

test("an abort ends a wait and a stalled body at once", async () => {
  const server = await flaky({ script: ({ path }) => (path === "/wait" ? 500 : "stall") });
  const controller = new AbortController();
  const onRetry = () => void setTimeout(() => controller.abort("why"), 100);
  const options = { backoff: constant(3_600_000), signal: controller.signal, onRetry };
  const outcomes = [];
  await expect(collect(fetchAll([`${server.url}/body`, `${server.url}/wait`], options), outcomes)).rejects.toBe("why");
  expect(outcomes.map(({ error }) => error)).toEqual(["why", "why"]);
});

test("a request's own signal ends it alone", async () => {
  const server = await faulty();
  const outcomes = await fetchAll([
    new Request(server.url, { signal: AbortSignal.abort("why") }),
    server.url,
  ]).toArray();
  expect(outcomes).toMatchObject([{ state: "unsent", error: "why" }, { state: "ok" }]);
});

test("a request's own signal also takes it out of a line of PUTs, which goes on in order", async () => {
  const controller = new AbortController();
  const finishers = [];
  const server = await flaky({ handle: () => new Promise((resolve) => finishers.push(resolve)) });
  const puts = [undefined, controller.signal, undefined].map((signal, json) => ({
    url: server.url,
    method: "PUT",
    json,
    signal,
  }));
  const run = fetchAll(puts, { order: "completion" });
  const first = run.next();
  await arrived(server, 1);
  controller.abort();
  expect((await first).value).toMatchObject({ index: 1, state: "unsent" });
  for (const count of [1, 2]) await arrived(server, count).then(() => finishers[count - 1]({}));
  expect(states(await collect(run))).toEqual(["ok", "ok"]);
});

test("stop lets what is in flight finish, and sends nothing more", async () => {
  const finishers = [];
  const server = await flaky({ handle: () => new Promise((resolve) => finishers.push(resolve)) });
  const run = fetchAll(posts(server, 4), { ...brisk, concurrency: 2 });
  const outcomes = collect(run);
  await arrived(server, 2);
  run.stop();
  for (const finish of finishers) finish({});
  expect(states(await outcomes)).toEqual(["ok", "ok", "unsent", "unsent"]);
  expect((await outcomes)[3].error).toBeInstanceOf(StoppedError);
});

test("after break, onOutcome still hears what became of every write", async () => {
  const server = await flaky({ script: ({ body }) => (body === "0" ? undefined : "apply-hang") });
  const heard = [];
  const onOutcome = ({ index, state }) => (heard[index] = state);
  for await (const _ of fetchAll(posts(server, 4), { ...brisk, concurrency: 1, onOutcome })) {
    await arrived(server, 2);
    break;
  }
  await expect.poll(() => heard).toEqual(["ok", "unknown", "unsent", "unsent"]);
});

test.each(["onOutcome", "onProgress"])("when %s throws, the batch stops and loses no outcome", async (name) => {
  const server = await flaky({ latencyMs: 20 });
  const cause = new Error("hook");
  const options = { concurrency: 2, [name]: () => Promise.reject(cause) };
  const error = await fetchAll(posts(server, 500), options)
    .toArray()
    .catch((thrown) => thrown);
  expect(error.cause).toBe(cause);
  expect(error.outcomes.filter(({ state }) => state === "ok")).toHaveLength(server.applied.length);
  expect(new Set(states(error.outcomes))).toEqual(new Set(["ok", "unsent"]));
});

test("when the source throws, what was read is still sent and delivered", async () => {
  const server = await faulty();
  function* source() {
    yield* posts(server, 3);
    throw new Error("Bad row");
  }
  const outcomes = [];
  await expect(collect(fetchAll(source()), outcomes)).rejects.toThrow("Bad row");
  expect(states(outcomes)).toEqual(["ok", "ok", "ok"]);
});

test("a shared signal is left with no listener", async () => {
  const server = await faulty();
  const { signal } = new AbortController();
  const requests = range(40).map(() => ({ url: server.url, signal }));
  await Promise.all(range(12).map(() => fetchAll(requests, { signal }).toArray()));
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

test("nothing keeps the process alive once the work is done", async () => {
  const server = await flaky({
    script: ({ path, visit }) => (path === "/hang" ? "hang" : visit > 1 ? undefined : 500),
  });
  const program = `
    import { createFetch, fetchAll } from "@dogged/fetch";
    const [url, dead] = process.argv.slice(1);
    const long = { timeoutMs: 1e7, totalTimeoutMs: 1e7, idleTimeoutMs: 1e7 };
    await (await createFetch({ ...long, throttle: true })(url)).text();
    await fetchAll([url + "/a"], { ...long, onProgress() {} }).toArray();
    for await (const _ of fetchAll([url + "/b", url + "/hang", dead], long)) break;
    console.log("done");`;
  const args = ["--input-type=module", "-e", program, server.url, await closedPort()];
  const ended = await promisify(execFile)(process.execPath, args, { cwd: import.meta.dirname, timeout: 45_000 });
  expect(ended).toEqual({ stdout: "done\n", stderr: "" });
});
