import { describe, expect, test, vi } from "vitest";
import {
  brisk,
  clients,
  faulty,
  flaky,
  one,
  pour,
  range,
  serve,
  stallingFetch,
  useFakeTime,
} from "../../test/support.js";
import { BodyTooLargeError, fetchAll } from "../index.js";

describe.each(clients)("%s", (_, send) => {
  test("when attempts run out, the last response has its body", async () => {
    const server = await flaky({ script: ({ visit }) => ({ status: 500, body: `try ${visit}` }) });
    const events = [];
    const onRetry = ({ attempt, delayMs, result }) => events.push([attempt, delayMs, result.status]);
    expect(await send(server.url, undefined, { onRetry })).toMatchObject({ state: "failed", text: "try 3" });
    expect(events).toEqual([
      [1, 0, 500],
      [2, 0, 500],
    ]);
  });

  test("retried responses, even endless ones, leave no request open", async () => {
    let open = 0;
    let count = 0;
    const server = await serve((_request, response) => {
      open++;
      response.on("close", () => open--);
      if (++count === 300) return response.end("at last");
      response.writeHead(500);
      if (count % 10) response.end("no");
      else pour(response);
    });
    expect(await send(server.url, undefined, { maxAttempts: 300 })).toMatchObject({ text: "at last" });
    await vi.waitFor(() => expect(open).toBe(0), 20_000);
    expect(server.sockets.size).toBeLessThan(10);
  });

  test.each([
    ["HEAD", 200],
    ["GET", 204],
    ["GET", 304],
  ])("%s answered %d with a Content-Length is fine", async (method, status) => {
    const headers = { "content-length": 9, "content-encoding": "gzip" };
    const server = await serve((_request, response) => response.writeHead(status, headers).end());
    for (const _ of range(2)) expect(await send(server.url, { method })).toMatchObject({ state: "ok", text: "" });
  });

  test("an attempt that times out is retried, and totalTimeoutMs ends them all", async () => {
    const server = await faulty("hang");
    expect((await send(`${server.url}/a`, undefined, { timeoutMs: 500, maxAttempts: 20 })).state).toBe("ok");
    const { error } = await send(`${server.url}/b`, undefined, { totalTimeoutMs: 300 });
    expect(error.message).toBe("Timed out after 300 ms (totalTimeoutMs)");
  });

  test("an onRetry that throws ends the request with its error", async () => {
    const server = await faulty(500);
    const error = new Error("hook");
    expect((await send(server.url, undefined, { onRetry: () => Promise.reject(error) })).error).toBe(error);
  });
});

describe("fetchAll", () => {
  test("a body that is cut is retried whole", async () => {
    const server = await faulty("cut");
    const { attempts, response } = await one(`${server.url}/a`);
    expect([attempts, response.json().path]).toEqual([2, "/a"]);
  });

  test("so is one that stalls for idleTimeoutMs", async () => {
    useFakeTime();
    const fetch = vi.fn(async () => new Response("whole")).mockImplementationOnce(stallingFetch);
    const outcome = one("http://127.0.0.1/", { fetch, idleTimeoutMs: 500 });
    await vi.advanceTimersByTimeAsync(499);
    expect(fetch).toHaveBeenCalledTimes(1);
    await vi.advanceTimersByTimeAsync(10);
    const { attempts, response } = await outcome;
    expect([attempts, response.text()]).toEqual([2, "whole"]);
  });

  test("part of a body is never ok, and never shown", async () => {
    const server = await flaky({ script: () => "cut" });
    const { state, attempts, response } = await one(server.url);
    expect([state, attempts, response.text()]).toEqual(["failed", 3, ""]);
  });

  test("an accepted write stays ok when its body is cut, with the error set", async () => {
    const server = await faulty("cut");
    const outcome = await one({ url: server.url, method: "POST" });
    expect(outcome).toMatchObject({ state: "ok", attempts: 1, error: { retryable: false } });
  });

  test("a body past the limit fails alone, and names the limit", async () => {
    const server = await serve(({ url }, response) =>
      url === "/endless" ? pour(response) : response.end("x".repeat(url.slice(1))),
    );
    const urls = ["1001", "endless", "1000"].map((path) => `${server.url}/${path}`);
    const outcomes = await fetchAll(urls, { ...brisk, maxBodyBytes: 1000 }).toArray();
    expect(outcomes.map(({ state, attempts }) => `${state} ${attempts}`)).toEqual(["failed 1", "failed 1", "ok 1"]);
    expect(outcomes[1].error).toBeInstanceOf(BodyTooLargeError);
    expect(outcomes[0].error.message).toContain("1000 bytes (maxBodyBytes)");
  });

  test("bodies come back byte for byte, also when a character is split between chunks", async () => {
    const bodies = [[0x61, 0x62], [0xff, 0x61], [0xef, 0xbb, 0xbf, 0x31], [...Buffer.from("a€𝄞")], []];
    const server = await serve(({ url }, response) => {
      const bytes = Buffer.from(bodies[url.slice(1)]);
      response.write(bytes.subarray(0, 2), () => setTimeout(() => response.end(bytes.subarray(2)), 5));
    });
    const outcomes = await fetchAll(bodies.map((_, index) => `${server.url}/${index}`)).toArray();
    expect(outcomes.map(({ response }) => [...response.bytes()])).toEqual(bodies);
    expect([outcomes[2].response.json(), outcomes[3].response.text()]).toEqual([1, "a€𝄞"]);
  });

  test("headers are a real Headers", async () => {
    const headers = { "X-Tag": "7", "set-cookie": ["a=1", "b=2"] };
    const server = await serve((_, response) => response.writeHead(200, headers).end());
    const { response } = await one(server.url);
    expect([response.headers.get("X-TAG"), response.headers.getSetCookie()]).toEqual(["7", ["a=1", "b=2"]]);
    expect(["X-TAG", "absent", "constructor"].map((name) => response.header(name))).toEqual(["7", null, null]);
  });
});
