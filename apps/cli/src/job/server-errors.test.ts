import { afterEach, expect, test, vi } from "vitest";
import { ServerErrors } from "./server-errors.js";

afterEach(() => vi.useRealTimers());

/** Gives an answer each second for three minutes. Returns the second at which the job is stopped, if it is. */
function stoppedAt(answerAt: (second: number) => [index: number, status: number]) {
  vi.useFakeTimers();
  const stop = vi.fn();
  const errors = new ServerErrors(stop);
  for (let second = 0; second < 180; second++) {
    errors.note(...answerAt(second));
    if (stop.mock.calls.length > 0) return second;
    vi.advanceTimersByTime(1000);
  }
  return undefined;
}

test("a minute of nothing but 500s stops the job", () => {
  expect(stoppedAt((second) => [second, 500])).toBe(60);
  expect(stoppedAt((second) => [second, second === 50 ? 200 : 500])).toBe(111);
});

test("a restart, or a few bad rows, does not", () => {
  expect(stoppedAt((second) => [second, 502])).toBeUndefined();
  expect(stoppedAt((second) => [second % 3, 500])).toBeUndefined();
});
