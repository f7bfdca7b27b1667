import { retry } from "@dogged/retry";
import { describe, expect, test, vi } from "vitest";
import { brisk, clients, closedPort, faulty, flaky, range, useFakeTime } from "../../test/support.js";
import { createFetch, fetchAll, hasState } from "../index.js";

const post = { method: "POST", body: "row" };

const readers = Object.entries({
  json: (response) => response.json(),
  text: (response) => response.text(),
  arrayBuffer: (response) => response.arrayBuffer(),
  blob: (response) => response.blob(),
  "a clone": (response) => response.clone().text(),
  "the stream": (response) => new Response(response.body).text(),
});

test.each(readers)("an outer retry does not repeat a write whose body is cut, read by %s", async (_, read) => {
  const server = await faulty("cut");
  const error = await retry(async () => read(await createFetch()(server.url, post))).catch((thrown) => thrown);
  expect([hasState(error), error.state, error.retryable, server.received.length]).toEqual([true, "ok", false, 1]);
});

test("nor one whose answer is no JSON, and the error keeps its class", async () => {
  const server = await flaky({ handle: () => ({ status: 201, body: "Created" }) });
  const work = async () => (await createFetch()(server.url, post)).json();
  await expect(retry(work)).rejects.toBeInstanceOf(SyntaxError);
  expect(server.received).toHaveLength(1);
});

test("looking at a write's body does not use it up", async () => {
  const response = await createFetch()((await faulty()).url, post);
  const { body } = response;
  expect([response.body === body, response.bodyUsed]).toEqual([true, false]);
  expect(await response.json()).toMatchObject({ body: "row" });
});

test("a network error is still fetch's TypeError, with its code one level down", async () => {
  const error = await createFetch(brisk)(await closedPort(), post).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(TypeError);
  expect(error).toMatchObject({ state: "unsent", cause: { code: "ECONNREFUSED" } });
});

test("hasState is false for anything else", () => {
  expect([undefined, null, "ok", new Error("no"), { state: "CA" }].map(hasState)).toEqual(range(5).map(() => false));
});

test("one abort gives each write its own state, and leaves the reason alone", async () => {
  class Shutdown extends Error {}
  const reason = new Shutdown("enough");
  const controller = new AbortController();
  const { signal } = controller;
  const server = await flaky({ script: () => "apply-hang" });
  const caught = (init) => createFetch()(server.url, { ...init, signal }).catch((error) => error);
  const inFlight = caught(post);
  const batch = fetchAll([{ url: server.url, ...post }], { signal }).toArray();
  await expect.poll(() => server.received.length).toBe(2);
  controller.abort(reason);
  const [{ error: ofBatch }] = (await batch.catch((error) => error)).outcomes;
  const errors = [await inFlight, ofBatch, await caught(post)];
  expect(errors.map(({ state }) => state)).toEqual(["unknown", "unknown", "unsent"]);
  for (const error of errors) expect([error instanceof Shutdown, error.cause === reason]).toEqual([true, true]);
  expect(await caught()).toBe(reason);
  expect(Object.keys(reason)).toEqual([]);
});

describe.each(clients)("%s", (_, send) => {
  test("the error names the attempt that left a write unknown, and the last one too", async () => {
    const server = await faulty(504, 429, "reset");
    const { error } = await send(server.url, { method: "PUT" });
    expect(error.message).toMatch(/^.+\. Attempt 1 may have been applied: HTTP 504$/);
    const refused = await send((await faulty(504, 404)).url, { method: "DELETE" });
    expect(refused.error.message).toMatch(/^HTTP 404 .*Attempt 1 may have been applied: HTTP 504$/);
  });

  test("json is sent, and what other clients call a body is refused by name", async () => {
    const server = await faulty();
    await send(server.url, { method: "POST", json: { ph: 7 } });
    for (const name of ["data", "form"]) {
      const { state, error } = await send(server.url, { method: "POST", [name]: { ph: 7 } });
      expect([state, error.message.split(" ")[0]]).toEqual(["failed", name]);
    }
    expect(server.received).toMatchObject([{ body: '{"ph":7}', headers: { "content-type": "application/json" } }]);
  });

  test("an Idempotency-Key in the shared headers is refused", () => {
    const options = { headers: { "Idempotency-Key": "k" } };
    expect(() => fetchAll([], options)).toThrow(/^headers must not have an Idempotency-Key/);
    expect(() => createFetch(options)).toThrow(/^headers must not have an Idempotency-Key/);
  });
});

test("one key on different writes of a batch is refused, however it gets there", async () => {
  const headers = { "idempotency-key": "k" };
  for (const [own, shared] of [[headers], [undefined, () => headers]]) {
    const server = await faulty();
    const rows = range(3).map((json) => ({ url: server.url, method: "POST", json, headers: own }));
    const outcomes = await fetchAll(rows, { headers: shared }).toArray();
    expect(outcomes.map(({ state }) => state)).toEqual(["ok", "unsent", "unsent"]);
    expect(outcomes[2].error.message).toMatch(/^Request 0 has the same Idempotency-Key/);
  }
});

test("durationMs covers every attempt and the waits between them, but not the first queueing", async () => {
  useFakeTime();
  const statuses = [200, 500, 200];
  const fetch = () =>
    new Promise((resolve) => setTimeout(resolve, 100, new Response(null, { status: statuses.shift() })));
  const options = { fetch, backoff: () => 50, concurrency: 1, throttle: false };
  const outcomes = fetchAll(["http://127.0.0.1/1", "http://127.0.0.1/2", "not a url"], options).toArray();
  await vi.advanceTimersByTimeAsync(350);
  expect((await outcomes).map(({ durationMs }) => durationMs)).toEqual([100, 250, 0]);
});
