import { expect, test } from "vitest";
import { createSchedule, decorrelated } from "./index.js";

test("each schedule remembers its own previous wait", () => {
  const backoff = decorrelated({ baseMs: 100, random: () => 0.5 });
  const [one, other] = [createSchedule(backoff), createSchedule(backoff)];
  expect([one(1), one(2), other(1), one(3)]).toEqual([200, 350, 200, 575]);
});

test.each([NaN, -1, undefined, "5"])("a backoff that gives %o is refused", (result) => {
  expect(() => createSchedule(() => result)(1)).toThrow("backoff's result must be a number from 0 up");
});
