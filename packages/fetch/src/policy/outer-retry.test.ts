import { retry } from "@dogged/retry";
import { expect, test } from "vitest";
import { brisk, faulty, one, runProgram, serve } from "../../test/support.js";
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

test("and from a response of the CommonJS build", async () => {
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
    await expect(retry(work, { ...atOnce, timeoutMs: 20 })).rejects.toMatchObject({ name: "TimeoutError" });
    expect(sent).toBe(times);
  }
});

test("the error of an aborted batch of writes stops an outer retry, and the reason is left alone", async () => {
  const [controller, reason] = [new AbortController(), new Error("Enough")];
  const server = await serve(() => controller.abort(reason));
  const outcomes = fetchAll([post(server.url)], { signal: controller.signal }).toArray();
  await expect(outcomes).rejects.toMatchObject({ name: "PoolError", retryable: false });
  expect(Object.keys(reason)).toEqual([]);
});
