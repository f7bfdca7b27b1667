import { describe, expect, test } from "vitest";
import { draw, families } from "./families.js";
import { simulate } from "./simulate.js";

// In virtual time, so every figure is the same on each run.

const mean = (values) => values.reduce((a, b) => a + b) / values.length;

test.each(Object.keys(families))("%s: near the ideal, with nothing lost", async (family) => {
  const results = [];
  for (let seed = 0; seed < 10; seed++) {
    const scenario = draw(family, seed);
    results.push(await simulate(scenario, seed));
  }
  expect(results.filter(({ failed, unsent }) => failed || unsent)).toEqual([]);
  expect(mean(results.map(({ overIdeal }) => overIdeal))).toBeLessThan(1.35);
  expect(mean(results.map(({ refusedShare }) => refusedShare))).toBeLessThan(0.03);
});

const healthy = { requests: 20_000, latencyMs: 50, range: 2 };

test("random 500s, resets and slow outliers do not shrink the concurrency", async () => {
  const limits = [];
  const scenario = { ...healthy, chance: { failure: 0.15, reset: 0.05, stall: 0.01 } };
  await simulate(scenario, 1, (sentAt, _, { limit }) => sentAt > 1500 && limits.push(limit));
  expect(mean(limits)).toBeGreaterThan(125);
});

test("a strict limit that falls to a fifth starts no storm of refusals", async () => {
  const bucket = { perSecond: 240, burst: 40, strict: true };
  const result = await simulate({ ...healthy, requests: 5000, bucket, change: { atMs: 7200, rate: 0.2 } }, 1);
  expect(result).toMatchObject({ failed: 0, unsent: 0 });
  expect(result.refusedShare).toBeLessThan(0.03);
});

describe.each([undefined, 1000])("with a Retry-After of %s", (retryAfterMs) => {
  test.each([0, 5000])("item %d is always refused: it ends, and the job is not slowed for good", async (from) => {
    const usual = await simulate(healthy, 1);
    const result = await simulate({ ...healthy, bad: { from, count: 1, kind: "refusal", retryAfterMs } }, 1);
    expect(result).toMatchObject({ failed: 1, unsent: 0 });
    expect(result.ms - usual.ms).toBeLessThan(retryAfterMs ? 14_000 : 6000);
  });

  test.each(["refusal", "overload"])("a big job that meets only %s is given up", async (kind) => {
    const result = await simulate({ ...healthy, requests: 500, bad: { from: 0, count: 500, kind, retryAfterMs } }, 1);
    expect(result.unsent).toBeGreaterThan(400);
    expect(result.failed + result.unsent).toBe(500);
    expect(result.ms).toBeLessThan(80_000);
  });

  test.each(["overload", "refusal"])("good items among many that always meet %s are not lost", async (kind) => {
    const bad = { from: 20, count: 180, but: [45, 70, 95, 150, 175], kind, retryAfterMs };
    const result = await simulate({ ...healthy, requests: 200, bad }, 1);
    expect(result.failed + result.unsent).toBe(175);
  });

  test("refusals that no pace cures do not slow a job without end", async () => {
    const but = Array.from({ length: 20 }, (_, i) => 5 * i);
    const rates = [];
    const scenario = { ...healthy, requests: 100, bad: { from: 0, count: 100, but, kind: "refusal", retryAfterMs } };
    await simulate(scenario, 1, (_sentAt, _verdict, { rate }) => rates.push(rate));
    expect(Math.min(...rates)).toBeGreaterThan(1 / 31);
  });

  test.each(["failure", "overload", "refusal"])("a small job that meets only %s ends in seconds", async (kind) => {
    const result = await simulate({ ...healthy, requests: 8, bad: { from: 0, count: 8, kind, retryAfterMs } }, 1);
    expect(result.failed).toBe(8);
    expect(result.ms).toBeLessThan(20_000);
  });
});

test.each([0, 500, 1940])("sixty always-500 items from %d fail, and add under 10 s", async (from) => {
  const result = await simulate({ ...healthy, requests: 2000, bad: { from, count: 60, kind: "failure" } }, 1);
  expect(result).toMatchObject({ failed: 60, unsent: 0 });
  expect(result.ms).toBeLessThan(10_000);
});

test.each([2, 8, 30])("%d workers cost at most one in a hundred writes that cannot be repeated", async (workers) => {
  const result = await simulate(
    { ...healthy, requests: 1000, capacity: { workers, queue: workers }, unrepeatable: true },
    1,
  );
  expect(result.failed).toBeLessThanOrEqual(10);
  expect(result.overIdeal).toBeLessThan(1.5);
});

test("a client that another has squeezed out of a small server comes back", async () => {
  const result = await simulate(draw("two clients, one limit", 1017), 1017);
  expect(result.overIdeal).toBeLessThan(1.5);
});

describe.each(["failure", "overload", "refusal", "no-answer"])("every item's first attempts meet %s", (kind) => {
  test.each([1, 2, 3])("%d of them: nothing is lost, and little time", async (attempts) => {
    for (const requests of [1, 5, 12, 100, 10_000]) {
      const usual = await simulate({ ...healthy, requests }, 1);
      const result = await simulate({ ...healthy, requests, cold: { attempts, kind } }, 1);
      expect(result).toMatchObject({ failed: 0, unsent: 0 });
      expect(result.ms).toBeLessThan(1.5 * usual.ms + 1500 * attempts);
    }
  });
});

test("an outage is still ridden out where every first attempt fails", async () => {
  const outage = { atMs: 2000, forMs: 20_000, kind: "overload" };
  const result = await simulate({ ...healthy, cold: { attempts: 1, kind: "failure" }, outage }, 1);
  expect(result).toMatchObject({ failed: 0, unsent: 0 });
  expect(result.refusedShare).toBeLessThan(0.03);
});

test.each([
  [117, 6, 245],
  [50, 4, 290],
  [900, 40, 100],
])(
  "an announced bucket of %d a second holds %d, less than a round trip of %d ms",
  async (perSecond, burst, latencyMs) => {
    const bucket = { perSecond, burst, retryAfterMs: 1000, announced: true };
    const late = [];
    const scenario = { requests: 30 * perSecond, latencyMs, range: 1.5, bucket };
    const result = await simulate(scenario, 1, (sentAt, { kind }) => {
      if (kind === "refusal" && sentAt > latencyMs) late.push(sentAt);
    });
    expect(result.overIdeal).toBeLessThan(1.3);
    // Calls that leave before the first count arrives may be refused.
    expect(late).toEqual([]);
  },
);

test.each([
  ["a fallen limit is not taken for chance again and again", "rate limit that falls", 88],
  ["a first success after many refusals is not taken for a cold cache", "two clients, one limit", 59],
  ["a client that shares an announced quota does not crawl", "two clients, one limit", 31],
  ["a queue that is being fed is not taken for the end of the job", "rate limit that rises", 49],
  ["rare 429s by chance do not stop a climb to the real limit", "rate limit and random 429s", 15],
])("%s", async (_, family, seed) => {
  const result = await simulate(draw(family, seed), seed);
  expect(result.overIdeal).toBeLessThan(1.6);
  expect(result.refusedShare).toBeLessThan(0.1);
});

test("a few items that are always refused do not hold the pace far under a real limit", async () => {
  const but = Array.from({ length: 1000 }, (_, item) => item).filter((item) => item % 97 !== 30);
  const bad = { from: 0, count: 1000, but, kind: "refusal" };
  const result = await simulate({ ...healthy, requests: 1000, bucket: { perSecond: 50, burst: 10 }, bad }, 1);
  expect(result).toMatchObject({ failed: 10, unsent: 0 });
  expect(result.ms).toBeLessThan(60_000);
});

test("a limit of twelve a minute that charges for refusals loses nothing", async () => {
  const result = await simulate({ ...healthy, requests: 100, bucket: { perSecond: 0.2, burst: 2, strict: true } }, 1);
  expect(result).toMatchObject({ failed: 0, unsent: 0 });
});
