import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { range, serve } from "../../test/support.js";
import { fetchAll } from "../index.js";

const LATENCY_MS = 50;
const NEVER = Infinity;

/** Runs a batch in fake time. `answer(row, visit)` gives a latency, or a latency and a status. */
async function run(rows, answer, options, method = "GET") {
  const sent = [];
  const visits = range(rows).map(() => 0);
  const fetch = (url, { signal }) =>
    new Promise((resolve, reject) => {
      const row = Number(new URL(url).pathname.slice(1));
      const request = { row, visit: ++visits[row], aborted: false };
      sent.push(request);
      const [ms, status] = [answer(row, request.visit) ?? LATENCY_MS].flat();
      signal.addEventListener("abort", () => {
        request.aborted = true;
        reject(signal.reason);
      });
      if (ms < NEVER) setTimeout(() => resolve(new Response(`${row} ${request.visit}`, { status })), ms);
    });
  const startedAt = performance.now();
  let outcomes;
  const requests = range(rows).map((row) => ({ url: `http://127.0.0.1/${row}`, method }));
  fetchAll(requests, { fetch, ...options })
    .toArray()
    .then((all) => (outcomes = all));
  while (!outcomes) await vi.advanceTimersByTimeAsync(LATENCY_MS);
  return { outcomes, sent, copies: sent.length - rows, ms: performance.now() - startedAt };
}

const stalling = (stalls) => (row, visit) => (stalls(row) && visit === 1 ? NEVER : undefined);

beforeEach(({ task }) => void (task.name.includes("real server") || vi.useFakeTimers()));
afterEach(() => vi.useRealTimers());

test.each([
  [60, (row) => row === 1 || row === 59, 2, 4000],
  [3000, (row) => row % 200 === 7, 15, 8000],
])("of %d reads, those that stall are copied, and their originals aborted", async (rows, stalls, count, mostMs) => {
  const { outcomes, sent, copies, ms } = await run(rows, stalling(stalls));
  expect(outcomes.map(({ response }) => response.text())).toEqual(range(rows).map((n) => `${n} ${stalls(n) ? 2 : 1}`));
  expect(outcomes.map(({ attempts }) => attempts)).toEqual(range(rows).map((n) => (stalls(n) ? 2 : 1)));
  expect([copies, sent.filter(({ aborted }) => aborted).length]).toEqual([count, count]);
  expect(ms).toBeLessThan(mostMs);
});

test("the original wins if it answers first, and judge and read see only the winner", async () => {
  const [judge, read] = [vi.fn(), vi.fn((response) => response.text())];
  const { outcomes, sent } = await run(20, (row, visit) => (row === 5 ? [1500, NEVER][visit - 1] : undefined), {
    judge,
    read,
  });
  expect(outcomes[5].value).toBe("5 1");
  expect(sent.at(-1)).toEqual({ row: 5, visit: 2, aborted: true });
  expect([judge.mock.calls.length, read.mock.calls.length]).toEqual([20, 20]);
});

test.each([
  ["the copy", [2000, [LATENCY_MS, 500]], "5 1"],
  ["the original", [[1500, 500], 1000], "5 2"],
])("when %s fails, the other is waited for", async (_, answers, text) => {
  const { outcomes, copies } = await run(20, (row, visit) => (row === 5 ? answers[visit - 1] : undefined));
  expect([outcomes[5].response.text(), copies]).toEqual([text, 1]);
});

test.each([
  ["a POST", { repeatable: true }, "POST"],
  ["a PUT", {}, "PUT"],
  ["a GET that is not repeatable", { repeatable: false }, "GET"],
  ["a GET under hedge: false", { hedge: false }, "GET"],
  ["a GET under maxAttempts: 1", { maxAttempts: 1 }, "GET"],
  ["a GET that holds the throttle's only slot", { concurrency: 1 }, "GET"],
])("%s is never copied", async (_, options, method) => {
  expect((await run(20, (row) => (row === 5 ? 20_000 : undefined), options, method)).copies).toBe(0);
});

test("copies are at most 3% of requests, and a few more", async () => {
  const { copies } = await run(1000, (row, visit) => (row % 25 === 24 && visit === 1 ? 30_000 : undefined));
  expect(copies).toBe(34);
});

test("when the server turns slow for everyone, only the last request is copied", async () => {
  const { copies } = await run(200, (row) => (row < 100 ? undefined : 5000), { throttle: false });
  expect(copies).toBe(1);
});

test("no copy is sent while the server pushes back", async () => {
  const answer = (row, visit) => (row === 5 ? 3000 : row > 10 && visit < 3 ? [LATENCY_MS, 429] : undefined);
  const { sent } = await run(40, answer);
  expect(sent.filter(({ row }) => row === 5)).toHaveLength(1);
});

test("on a real server, the stalled connection is closed", async () => {
  let stalled;
  const server = await serve((request, response) => {
    if (request.url === "/3" && !stalled) stalled = request.socket;
    else response.end();
  });
  const outcomes = await fetchAll(range(20).map((n) => `${server.url}/${n}`)).toArray();
  expect(outcomes[3]).toMatchObject({ state: "ok", attempts: 2 });
  await expect.poll(() => stalled.destroyed, { timeout: 20_000 }).toBe(true);
});
