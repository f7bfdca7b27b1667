import { describe, expect, test, vi } from "vitest";
import { brisk, clients, faulty, flaky, one } from "../../test/support.js";
import { createFetch, fetchAll } from "../index.js";

const post = { method: "POST", body: "row" };
const saying = (verdict) => ({ status: 200, body: { verdict } });
const byBody = async (response) => (await response.json()).verdict;

describe.each(clients)("%s", (_, send) => {
  test.each([
    ["failed", "failed", "failed"],
    ["unknown", "unknown", "failed"],
  ])("a 200 judged %s leaves a write %s and a read %s", async (kind, ofWrite, ofRead) => {
    const server = await flaky({ script: () => saying({ kind, reason: "no such station" }) });
    const written = await send(server.url, post, { judge: byBody });
    expect(written).toMatchObject({ state: ofWrite, status: 200, text: expect.stringContaining(kind) });
    expect(written.error.message).toMatch(/^HTTP 200 from .*: no such station$/);
    expect((await send(server.url, undefined, { judge: byBody })).state).toBe(ofRead);
    expect(server.received).toHaveLength(2);
  });

  test.each(["retry", "throttled"])("a write judged %s is resent, after the wait that it gives", async (kind) => {
    const server = await faulty(saying({ kind, retryAfterMs: 30 }));
    const onRetry = vi.fn();
    expect((await send(server.url, post, { judge: byBody, onRetry })).state).toBe("ok");
    expect(onRetry.mock.calls).toMatchObject([[{ delayMs: 30, state: "failed" }]]);
    expect(server.applied).toHaveLength(1);
  });

  test("it overrules the status both ways, and leaves the rest to the default rules", async () => {
    const judge = ({ status }) => ({ 409: "ok", 429: "failed" })[status];
    expect(await send((await faulty(409)).url, post, { judge })).toMatchObject({ state: "ok", status: 409 });
    expect(await send((await faulty(429)).url, post, { judge })).toMatchObject({ state: "failed", status: 429 });
    expect(await send((await faulty(500)).url, undefined, { judge })).toMatchObject({ state: "ok", status: 200 });
  });

  test.each([
    ["throws", () => Promise.reject(new Error("oops")), /^oops/],
    ["returns no verdict", () => true, /^judge's verdict must be "ok"/],
  ])("if it %s, a write is unknown and is not resent", async (_name, judge, message) => {
    for (const status of [200, 429]) {
      const server = await faulty(status);
      const { state, error } = await send(server.url, post, { judge });
      expect([state, error.retryable, server.received.length]).toEqual(["unknown", false, 1]);
      expect(error.message).toMatch(message);
    }
  });

  test("a write whose answer is cut before it can be judged is unknown", async () => {
    expect((await send((await faulty("cut")).url, post, { judge: byBody })).state).toBe("unknown");
  });

  test("after an attempt that left a write unknown, only ok changes the state", async () => {
    const server = await faulty("apply-reset", saying("failed"));
    const { state, error } = await send(server.url, { method: "PUT" }, { judge: byBody });
    expect(state).toBe("unknown");
    expect(error.message).toMatch(/Judged failed\. Attempt 1 may have been applied: ./);
  });

  test("it sees each hop, and can stop a redirect", async () => {
    const server = await flaky({ script: ({ path }) => ({ status: 302, headers: { location: `${path}x` } }) });
    const judge = vi.fn((_response, { url }) => (url.endsWith("xx") ? "failed" : undefined));
    expect(await send(`${server.url}/x`, undefined, { judge })).toMatchObject({ state: "failed", status: 302 });
    const contexts = ["/x", "/xx"].map((path) => ({ method: "GET", url: server.url + path, attempt: 1 }));
    expect(judge.mock.calls.map(([, context]) => context)).toMatchObject(contexts);
    expect(judge.mock.calls[1][1].input).toBe(`${server.url}/x`);
  });
});

test("the response of createFetch stays whole when the judge's clone is collected", async () => {
  const server = await faulty();
  const response = await createFetch({ judge: () => undefined })(server.url);
  for (let round = 0; round < 3; round++) await new Promise((resolve) => setTimeout(resolve, 5, globalThis.gc()));
  expect(await response.json()).toMatchObject({ method: "GET" });
});

test("under read, a success is judged by its headers, and read gets only what is accepted", async () => {
  const server = await faulty({ status: 200, headers: { "x-stale": "1" }, body: "old" }, { status: 404, body: "none" });
  const bodies = [];
  const judge = (response) => bodies.push(response.text()) && (response.header("x-stale") ? "retry" : "ok");
  const read = vi.fn((response) => response.text());
  expect(await one(server.url, { judge, read })).toMatchObject({ state: "ok", attempts: 2, value: "none" });
  expect([bodies, read.mock.calls.length]).toEqual([["", "none"], 1]);
});

test("the throttle hears of throttled, and not of retry", async () => {
  for (const [verdict, kind] of [
    ["throttled", "refusal"],
    ["retry", "failure"],
  ]) {
    const release = vi.fn(() => false);
    const lane = { acquire: async () => ({ sent() {}, release }), tryAcquire() {} };
    const options = { ...brisk, judge: byBody, throttle: { lane: () => lane }, hedge: false };
    await fetchAll([(await faulty(saying(verdict))).url], options).toArray();
    expect(release.mock.calls.map(([heard]) => heard.kind)).toEqual([kind, "success"]);
  }
});
