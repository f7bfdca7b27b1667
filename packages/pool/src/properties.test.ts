import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { range } from "../test/support.js";
import { pool } from "./index.js";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const wait = (ms) => (ms ? new Promise((resolve) => setTimeout(resolve, ms)) : undefined);
const delay = fc.oneof(fc.constant(0), fc.nat(20));

const job = fc.record({
  items: fc.array(fc.record({ readMs: delay, workMs: delay, useMs: delay, fails: fc.boolean(), sync: fc.boolean() }), {
    maxLength: 40,
    size: "max",
  }),
  concurrency: fc.integer({ min: 1, max: 8 }),
  maxPending: fc.integer({ min: 1, max: 20 }),
  order: fc.constantFrom("input", "completion"),
  asyncSource: fc.boolean(),
  streamed: fc.boolean(),
  ending: fc.constantFrom("none", "abort", "stop"),
  endAtMs: fc.nat(150),
});

async function play({ items, concurrency, maxPending, order, asyncSource, streamed, ending, endAtMs }) {
  const seen = {
    taken: 0,
    started: 0,
    running: 0,
    mostRunning: 0,
    mostPending: 0,
    heard: [],
    outcomes: [],
    ended: false,
  };
  async function* slowly() {
    for (const item of items) {
      await wait(item.readMs);
      seen.taken++;
      yield item;
    }
  }
  function* quickly() {
    for (const item of items) {
      seen.taken++;
      yield item;
    }
  }
  function task({ workMs, fails, sync }, { index }) {
    seen.mostPending = Math.max(seen.mostPending, ++seen.started - seen.outcomes.length);
    seen.mostRunning = Math.max(seen.mostRunning, ++seen.running);
    seen.startedLate ||= seen.ended;
    const finish = () => {
      seen.running--;
      if (fails) throw index;
      return index;
    };
    return sync ? finish() : Promise.resolve(wait(workMs)).then(finish);
  }
  const controller = new AbortController();
  const onOutcome = ({ index }) => seen.heard.push(index);
  const options = { concurrency, maxPending, order, signal: controller.signal, onOutcome };
  const run = pool(asyncSource ? slowly() : quickly(), task, options);
  setTimeout(() => {
    seen.ended = ending !== "none";
    if (ending === "abort") controller.abort("why");
    if (ending === "stop") run.stop();
  }, endAtMs);
  try {
    if (!streamed) seen.outcomes = await run.toArray();
    else for await (const outcome of run) await wait(seen.outcomes.push(outcome) && outcome.input.useMs);
  } catch (error) {
    seen.reason = streamed ? error : error.cause;
    if (!streamed) seen.outcomes = error.outcomes;
  }
  return seen;
}

test("under random timing, failure and abort: order, one outcome for each input taken, and both limits", async () => {
  const property = fc.asyncProperty(job, async (plan) => {
    const [seen] = await Promise.all([play(plan), vi.runAllTimersAsync()]);
    const indexes = seen.outcomes.map(({ index }) => index);
    expect(indexes).toEqual(plan.order === "input" ? range(seen.taken) : seen.heard);
    expect(seen.heard.toSorted((a, b) => a - b)).toEqual(range(seen.taken));
    for (const { index, input, state, value, error } of seen.outcomes) {
      expect(input).toBe(plan.items[index]);
      if (index >= seen.started) expect([state, error.name]).toEqual(["failed", "NotStartedError"]);
      else expect([state, value ?? error]).toEqual([input.fails ? "failed" : "ok", index]);
    }
    expect(seen.mostRunning).toBeLessThanOrEqual(plan.concurrency);
    // One more may be on its way to the reader: handed over, but not yet in the loop's body.
    if (plan.streamed) expect(seen.mostPending).toBeLessThanOrEqual(plan.maxPending + 1);
    expect(seen.startedLate).toBeFalsy();
    if (seen.started < plan.items.length) {
      expect(plan.ending).not.toBe("none");
      expect(seen.reason).toBe(plan.ending === "abort" ? "why" : undefined);
    }
  });
  await fc.assert(property, { seed: 3, numRuns: 400 });
});
