import { createFetch } from "@dogged/fetch";
import { expect, onTestFinished, test } from "vitest";
import { createServer } from "./server.js";

/** A server with room for one slow request, which lasts until the test finishes it or its client leaves. */
async function start() {
  const calls = [];
  const run = ({ input, signal }) =>
    new Promise((resolve, reject) => {
      calls.push({ signal, finish: () => resolve(input) });
      signal.addEventListener("abort", () => reject(signal.reason));
    });
  const plan = { name: "held", workers: 1, start: () => ({ run, ready: async () => {}, close: async () => {} }) };
  const app = createServer(1, { plan, maxQueue: 0 });
  onTestFinished(() => app.close());
  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  const started = (count) => expect.poll(() => calls.length, { timeout: 30_000 }).toBe(count);
  return { url, calls, started };
}

test("answers the fast route while full, and frees the worker of a client that leaves", async () => {
  const { url, calls, started } = await start();
  const client = new AbortController();
  fetch(`${url}/slow/1`, { signal: client.signal }).catch(() => {});
  await started(1);
  expect((await fetch(`${url}/slow/2`)).status).toBe(503);
  expect((await fetch(`${url}/fast/1`)).status).toBe(200);
  client.abort();
  await expect.poll(() => calls[0].signal.aborted, { timeout: 30_000 }).toBe(true);
  const next = fetch(`${url}/slow/3`);
  await started(2);
  calls[1].finish();
  expect(await (await next).json()).toMatchObject({ id: "3" });
});

test("answers a full queue with 503 and a Retry-After that @dogged/fetch obeys", async () => {
  const { url, calls, started } = await start();
  const first = fetch(`${url}/slow/1`);
  await started(1);
  const retries = [];
  const onRetry = (event) => {
    retries.push(event);
    calls[0].finish();
  };
  const second = createFetch({ backoff: () => 0, onRetry })(`${url}/slow/2`);
  await started(2);
  calls[1].finish();
  expect([(await first).status, (await second).status]).toEqual([200, 200]);
  const [{ result: refusal, delayMs }] = retries;
  expect(refusal.status).toBe(503);
  expect(delayMs).toBe(Number(refusal.headers.get("retry-after-ms")));
  expect(Number(refusal.headers.get("retry-after"))).toBe(Math.ceil(delayMs / 1000));
});
