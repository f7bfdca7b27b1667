import { retry } from "@dogged/retry";
import { expect, test, vi } from "vitest";
import { brisk, collect, faulty, one, runProgram, serve, useFakeTime } from "../../test/support.js";
import { createFetch, ensureOk, fetchAll } from "../index.js";

const atOnce = { backoff: () => 0 };
const post = (url) => ({ url, method: "POST", body: "row" });

test("json() of a write's cut answer in fetchAll stops an outer retry", async () => {
  const server = await faulty("cut");
  const reading = retry(async () => (await one(post(server.url))).response.json(), atOnce);
  await expect(reading).rejects.toMatchObject({ name: "SyntaxError", state: "ok", retryable: false });
  expect(server.received).toHaveLength(1);
});

test("ensureOk knows a write's state from a clone of its response", async () => {
  const server = await faulty(500);
  const send = async () => (await createFetch(brisk)(server.url, { method: "POST" })).clone().clone();
  await expect(retry(() => ensureOk(send()), atOnce)).rejects.toMatchObject({ state: "unknown" });
  expect(server.received).toHaveLength(1);
});

test.each([
  ["POST", 504, 1],
  ["POST", 429, 3],
  ["GET", 504, 3],
])("a %s answered %d is sent %d times by a retry on its status", async (method, status, times) => {
  const fetch = vi.fn(async () => new Response(null, { status }));
  const send = () => createFetch({ fetch, maxAttempts: 1 })("http://127.0.0.1/", { method });
  const response = await retry(send, { ...atOnce, retryOnResult: ({ ok }) => !ok });
  expect([response.status, fetch.mock.calls.length]).toEqual([status, times]);
});

test("ensureOk knows a write's state from a response of the CommonJS build", async () => {
  const server = await faulty(500);
  const printed = await runProgram(`
    import { createRequire } from "node:module";
    import { ensureOk } from "@dogged/fetch";
    const { createFetch } = createRequire(process.cwd() + "/")("@dogged/fetch");
    const error = await ensureOk(createFetch()("${server.url}", { method: "POST" })).catch((error) => error);
    console.log(JSON.stringify([error.state, error.retryable]));`);
  expect(printed).toEqual(["unknown", false]);
});

test.each([
  ["POST", 1],
  ["GET", 3],
])("a batch of %ss that an outer retry times out is sent %d times", async (method, times) => {
  useFakeTime();
  const ways = [
    (run) => run.toArray(),
    async (run) => {
      for await (const _ of run);
    },
  ];
  for (const consume of ways) {
    let sent = 0;
    const fetch = () => new Promise(() => sent++);
    const work = ({ signal }) => consume(fetchAll([{ url: "http://127.0.0.1/", method }], { fetch, signal }));
    const ended = retry(work, { ...atOnce, timeoutMs: 1000 }).catch((error) => error.name);
    await vi.advanceTimersByTimeAsync(5000);
    expect([await ended, sent]).toEqual(["TimeoutError", times]);
  }
});

test("the error of an aborted batch of writes stops an outer retry, and the reason is left alone", async () => {
  const [controller, reason] = [new AbortController(), new Error("Enough")];
  const server = await serve(() => controller.abort(reason));
  const outcomes = fetchAll([post(server.url)], { signal: controller.signal }).toArray();
  await expect(outcomes).rejects.toMatchObject({ name: "PoolError", retryable: false });
  expect(Object.keys(reason)).toEqual([]);
});

class Shutdown extends Error {}

/** Each makes a batch of one request that `error` cuts short once the request has been sent. */
const interruptions = {
  "its signal": (request, error, fetch) => {
    const controller = new AbortController();
    return fetchAll([request], { fetch, signal: controller.signal, onOutcome: () => controller.abort(error) });
  },
  "a hook": (request, error, fetch) => fetchAll([request], { fetch, onOutcome: () => Promise.reject(error) }),
  "its source": (request, error, fetch) => {
    function* source() {
      yield request;
      throw error;
    }
    return fetchAll(source(), { fetch });
  },
};

test.each(Object.keys(interruptions))("a loop over a batch that %s ends is run again only if it reads", async (way) => {
  const original = Object.freeze(new Shutdown("Enough"));
  const attempt = async (method) => {
    const fetch = vi.fn(async () => new Response());
    const work = () => collect(interruptions[way]({ url: "http://127.0.0.1/", method }, original, fetch));
    return { error: await retry(work, atOnce).catch((error) => error), sent: fetch.mock.calls.length };
  };
  const [write, read] = [await attempt("POST"), await attempt("GET")];
  expect([write.sent, read.sent]).toEqual([1, 3]);
  expect(write.error).toBeInstanceOf(Shutdown);
  expect(write.error).toMatchObject({ message: "Enough", retryable: false });
  expect(write.error.cause).toBe(original);
  expect(read.error).toBe(original);
});

const never = () => new Promise(() => {});

test.each(
  Object.entries({
    "in the loop over a batch that has ended": async (request, options) => {
      for await (const _ of fetchAll([request], options)) await never();
    },
    "after a batch": (request, options) => fetchAll([request], options).toArray().then(never),
    "after a batch whose request has the signal": (request, { fetch, signal }) =>
      fetchAll([{ ...request, signal }], { fetch })
        .toArray()
        .then(never),
    "during a batch whose Request has the signal": ({ url, method }, { fetch, signal }) => {
      const hanging = (...args) => fetch(...args).then(never);
      return fetchAll([new Request(url, { method, signal })], { fetch: hanging }).toArray();
    },
    "after a single call": ({ url, method }, { fetch, signal }) =>
      createFetch({ fetch })(url, { method, signal }).then(never),
    "after a batch in an inner retry": (request, { fetch, signal }) =>
      retry((inner) => fetchAll([request], { fetch, signal: inner.signal }).toArray(), {
        signal,
        timeoutMs: 9000,
      }).then(never),
  }),
)("a timeout %s is retried only if nothing was written", async (_, work) => {
  useFakeTime();
  const sent = [];
  const fetch = async (_url, { method }) => sent.push(method) && new Response();
  for (const method of ["POST", "GET"]) {
    const attempt = ({ signal }) => work({ url: "http://127.0.0.1/", method }, { fetch, signal });
    const ended = retry(attempt, { ...atOnce, timeoutMs: 1000 }).catch((error) => error.name);
    await vi.advanceTimersByTimeAsync(5000);
    expect(await ended).toBe("TimeoutError");
  }
  expect(sent).toEqual(["POST", "GET", "GET", "GET"]);
});
