import { getEventListeners } from "node:events";
import { afterEach, expect, test, vi } from "vitest";
import { linkWhile, onAbort, raceAbort, sleep } from "./index.js";

afterEach(() => vi.useRealTimers());

test.each([
  ["onAbort", (signal) => new Promise((_, reject) => onAbort(signal, reject))],
  ["raceAbort", (signal) => raceAbort(new Promise(() => {}), signal)],
  ["sleep", (signal) => sleep(Infinity, signal)],
  ["linkWhile", (signal) => new Promise((_, reject) => linkWhile(signal, signal, reject))],
])("%s passes on the caller's reason, unchanged", async (_, wait) => {
  const reason = new Error("mine");
  const before = Object.getOwnPropertyDescriptors(reason);
  const controller = new AbortController();
  const waiting = wait(controller.signal);
  controller.abort(reason);
  await expect(waiting).rejects.toBe(reason);
  expect(Object.getOwnPropertyDescriptors(reason)).toEqual(before);
  expect(getEventListeners(controller.signal, "abort")).toEqual([]);
});

test("listeners share one real listener, and one that is removed during the abort is not called", () => {
  const controller = new AbortController();
  const [twice, removed] = [vi.fn(), vi.fn()];
  onAbort(controller.signal, () => remove());
  const remove = onAbort(controller.signal, removed);
  onAbort(controller.signal, twice);
  onAbort(controller.signal, twice);
  expect(getEventListeners(controller.signal, "abort")).toHaveLength(1);
  controller.abort("why");
  expect([twice.mock.calls, removed.mock.calls]).toEqual([[["why"], ["why"]], []]);
});

test("sleep waits past the longest timer, and leaves no timer or listener", async () => {
  vi.useFakeTimers({ now: 0 });
  const { signal } = new AbortController();
  const wokeAt = sleep(2 ** 32, signal).then(Date.now);
  await vi.runAllTimersAsync();
  expect([await wokeAt, getEventListeners(signal, "abort")]).toEqual([2 ** 32, []]);
});
