import { setImmediate as tick } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { brisk, clients, faulty, flaky, range } from "../../test/support.js";
import { fetchAll, StoppedError } from "../index.js";

describe.each(clients)("%s", (_, send) => {
  test("a request's own headers go over the shared ones", async () => {
    const server = await faulty();
    await send(server.url, { headers: { A: "own" } }, { headers: { a: "shared", B: "shared" } });
    expect(server.received[0].headers).toMatchObject({ a: "own", b: "shared" });
  });

  test("a headers function is asked on each attempt, and a 401 earns one resend, even of a POST", async () => {
    const server = await faulty(429, 401, 401);
    const headers = vi.fn(async ({ attempt }) => ({ authorization: `token ${attempt}` }));
    expect(await send(server.url, { method: "POST" }, { headers })).toMatchObject({ state: "failed", status: 401 });
    expect(server.received.map((seen) => seen.headers.authorization)).toEqual(["token 1", "token 2", "token 3"]);
    expect(headers.mock.calls.map(([{ unauthorized }]) => unauthorized)).toEqual([false, false, true]);
  });

  test("with fixed headers a 401 is final", async () => {
    const server = await faulty(401);
    expect((await send(server.url, undefined, { headers: { authorization: "old" } })).status).toBe(401);
  });

  test("a headers function that throws leaves a write unsent", async () => {
    const server = await faulty();
    const error = new Error("No token");
    const ended = await send(server.url, { method: "POST" }, { headers: () => Promise.reject(error) });
    expect([ended.state, ended.error.message, server.received]).toEqual(["unsent", "No token", []]);
    expect(Object.keys(error)).toEqual([]);
  });

  test("a headers function that hangs times out", async () => {
    const options = { headers: () => new Promise(() => {}), timeoutMs: 20 };
    const { state, error } = await send((await faulty()).url, { method: "POST" }, options);
    expect([state, error.message]).toEqual(["unsent", "Timed out after 20 ms (headers)"]);
  });

  test("an invalid header is refused without quoting it", async () => {
    const server = await faulty();
    const { state, error } = await send(server.url, { headers: { authorization: "secret\r\nx-more: 1" } });
    expect([state, error.message, server.received]).toEqual(["failed", "headers has an invalid name or value", []]);
  });
});

test("a token that expires mid-job is refreshed once each time, and nothing is lost", async () => {
  let valid = 0;
  let token = 0;
  let accepted = 0;
  const server = await flaky({
    script({ headers }) {
      if (headers.authorization !== `${valid}`) return 401;
      if (++accepted % 100 === 0) valid++;
    },
  });
  const renew = vi.fn(async () => (token = await tick(valid)));
  const headers = async ({ refresh }) => ({ authorization: `${refresh ? await renew() : token}` });
  const rows = range(250).map((json) => ({ url: server.url, method: "POST", json }));
  const outcomes = await fetchAll(rows, { headers, concurrency: 16 }).toArray();
  expect(outcomes.filter(({ state }) => state !== "ok")).toEqual([]);
  expect([server.applied.length, renew.mock.calls.length]).toEqual([250, 2]);
});

test("sustained 401s leave the rest of that origin unsent, and other origins go on", async () => {
  const [locked, open] = [await flaky({ script: () => 401 }), await faulty()];
  const urls = [...range(500).map((n) => `${locked.url}/${n}`), open.url];
  const outcomes = await fetchAll(urls, { ...brisk, concurrency: 4, headers: () => ({}) }).toArray();
  expect(outcomes[0]).toMatchObject({ state: "failed", attempts: 2 });
  expect(outcomes[499]).toMatchObject({ state: "unsent", attempts: 0, error: expect.any(StoppedError) });
  expect(outcomes[500].state).toBe("ok");
  expect(locked.received.length).toBeLessThan(200);
});
