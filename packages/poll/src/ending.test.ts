import { getEventListeners } from "node:events";
import { constant } from "@dogged/backoff";
import { afterEach, describe, expect, test, vi } from "vitest";
import {
  after,
  consume,
  expectNoTimers,
  hang,
  recorded,
  refuse,
  subscribed,
  tick,
  useFakeTime,
} from "../test/harness.js";

useFakeTime();
afterEach(expectNoTimers);

describe("stop", () => {
  test("aborts the poll in flight and finishes the loop", async () => {
    const { poller, signals } = recorded(hang, { totalTimeoutMs: 60_000 });
    const loop = consume(poller);
    await tick(100);
    poller.stop();
    expect(signals[0].reason.name).toBe("AbortError");
    await tick();
    expect(loop).toEqual({ values: [], endedAt: 100 });
  });

  test.each(["task", "until", "intervalMs", "backoff", "onError", "listener", "loop"])(
    "from inside the %s allows no further poll",
    async (place) => {
      const stopIn = (name, result?) => () => {
        if (name === place) poller.stop();
        return result;
      };
      const fails = place === "backoff" || place === "onError";
      const { poller, times } = recorded(() => (fails ? refuse() : stopIn("task")()), {
        until: stopIn("until", false),
        intervalMs: stopIn("intervalMs", 0),
        backoff: stopIn("backoff", 0),
        onError: stopIn("onError"),
      });
      poller.subscribe(stopIn("listener"));
      consume(poller, stopIn("loop"));
      await tick(1000);
      expect(times).toEqual([0]);
      expect(poller.getSnapshot().status).toBe("done");
    },
  );

  test("is for good", async () => {
    const { poller, times } = subscribed(() => {});
    poller.stop();
    poller.refresh();
    const loop = consume(poller);
    await tick(10_000);
    expect({ times, ...loop }).toEqual({ times: [], values: [], endedAt: 0 });
  });
});

describe("a signal", () => {
  test.each([
    ["a poll", hang, true],
    ["a wait", refuse, false],
  ])("ends %s with its reason", async (_, answer, aborted) => {
    const controller = new AbortController();
    const { poller, signals } = recorded(() => answer(), { signal: controller.signal, backoff: constant(1000) });
    const loop = consume(poller);
    await tick(100);
    controller.abort("enough");
    await tick(10_000);
    expect(loop).toEqual({ values: [], endedAt: 100, error: "enough" });
    expect(signals.map((signal) => signal.reason === "enough")).toEqual([aborted]);
  });

  test("that has already fired allows no poll", async () => {
    const { poller, times } = recorded(hang, { signal: AbortSignal.abort("early") });
    const loop = consume(poller);
    await tick();
    expect({ times, error: loop.error }).toEqual({ times: [], error: "early" });
  });

  test("shared by many pollers has one listener, and none afterwards", async () => {
    const { signal } = new AbortController();
    const runs = Array.from({ length: 100 }, () => subscribed(hang, { signal }));
    await tick();
    expect(getEventListeners(signal, "abort")).toHaveLength(1);
    for (const [index, run] of runs.entries()) (index % 2 ? run.unsubscribe : run.poller.stop)();
    await tick();
    expect(getEventListeners(signal, "abort")).toHaveLength(0);
  });

  test("shared by several pollers ends all that remain", async () => {
    const controller = new AbortController();
    const runs = Array.from({ length: 3 }, () => subscribed(hang, { signal: controller.signal }));
    await tick();
    runs[0].poller.stop();
    controller.abort("enough");
    expect(runs.map(({ poller }) => poller.getSnapshot().error)).toEqual([undefined, "enough", "enough"]);
  });
});

describe("waiting for a job", () => {
  const options = { intervalMs: 1000, backoff: constant(1000), until: (n) => n === 3, totalTimeoutMs: 2500 };

  test("until delivers its value, then ends", async () => {
    const { poller } = recorded((n) => n, options);
    const loop = consume(poller);
    await tick(2000);
    expect(loop).toEqual({ values: [1, 2, 3], endedAt: 2000 });
    expect(poller.getSnapshot()).toEqual({ status: "done", value: 3, failures: 0 });
  });

  test("totalTimeoutMs throws, with the last failure as its cause", async () => {
    const loop = consume(recorded((n) => refuse({ n }), options).poller);
    await tick(2500);
    expect(loop).toMatchObject({
      endedAt: 2500,
      error: { name: "TimeoutError", message: "Timed out after 2500 ms (totalTimeoutMs)", cause: { n: 3 } },
    });
  });

  test("totalTimeoutMs counts from the first start, through a rest, and aborts the poll", async () => {
    const { poller, signals } = recorded(hang, options);
    await tick(10_000);
    const unsubscribe = poller.subscribe(() => {});
    await tick(1000);
    unsubscribe();
    await tick(1000);
    const loop = consume(poller);
    await tick(500);
    expect(loop.endedAt).toBe(12_500);
    expect(signals[1].reason).toBe(loop.error);
  });

  test("a retryAfterMs past totalTimeoutMs throws that error at once", async () => {
    const loop = consume(recorded(() => refuse({ retryAfterMs: 9e12 }), options).poller);
    await tick();
    expect(loop).toMatchObject({ endedAt: 0, error: { message: "down" } });
  });
});

describe("errors that end it", () => {
  test("retryable: false reaches onError and the loop", async () => {
    const onError = vi.fn();
    const { poller } = recorded((n) => (n === 1 ? n : refuse({ retryable: false })), { onError });
    const loop = consume(poller);
    await tick(60_000);
    expect(loop).toMatchObject({ values: [1], error: { retryable: false } });
    expect(onError.mock.calls).toEqual([[loop.error, { status: "failed", value: 1, error: loop.error, failures: 1 }]]);
  });

  test("a loop that is busy at the time throws when it next asks", async () => {
    const loop = consume(recorded((n) => n, { totalTimeoutMs: 1000 }).poller, () => after(5000));
    await tick(5000);
    expect(loop).toMatchObject({ values: [1], endedAt: 5000, error: { name: "TimeoutError" } });
  });

  const bug = new Error("bug");
  const throws = () => {
    throw bug;
  };

  test.each([
    ["until", throws],
    ["intervalMs", throws],
    ["backoff", throws],
    ["onError", throws],
    ["onError", async () => throws()],
  ])("whatever %s throws", async (name, callback) => {
    const { poller, times } = recorded((n) => (n === 1 ? n : refuse()), { [name]: callback });
    const loop = consume(poller);
    await tick(60_000);
    expect(loop).toMatchObject({ values: [1], error: bug });
    expect(times).toEqual(name === "until" || name === "intervalMs" ? [0] : [0, 3000]);
  });

  test("whatever a listener throws, which the others hear of", async () => {
    const { poller, snapshots } = subscribed(hang);
    poller.subscribe(throws);
    await tick();
    expect(snapshots.at(-1)).toMatchObject({ status: "failed", error: bug });
  });

  test.each([
    ["intervalMs", "intervalMs"],
    ["backoff", "backoff's result"],
  ])("a wait from %s that is no number", async (name, subject) => {
    const loop = consume(recorded((n) => (n === 1 ? n : refuse()), { [name]: () => Number.NaN }).poller);
    await tick(60_000);
    expect(loop.error).toEqual(new TypeError(`${subject} must be a number from 0 up; received NaN`));
  });
});
