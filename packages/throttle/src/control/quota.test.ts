import { expect, test } from "vitest";
import { attempt, load } from "../../test/attempts.js";
import { Quota } from "./quota.js";

function announced(remaining, resetMs = 5000) {
  const quota = new Quota();
  quota.read(0, attempt(), { limit: 20, remaining, resetMs });
  return quota;
}

test("counts calls in flight as spent, and keeps the last for the last second", () => {
  const opensAt = (inFlight) => announced(10).opensAt(0, load({ inFlight }));
  expect([8, 9, 10].map(opensAt)).toEqual([0, 4500, 5000]);
});

test("keeps nothing back from the end of a job", () => {
  expect(announced(1).opensAt(0, load({ queued: 1 }))).toBe(0);
});

test("after the reset, one call finds out the new count", () => {
  const quota = announced(0);
  expect(quota.emptyUntil).toBe(5000);
  expect([0, 1].map((inFlight) => quota.opensAt(5000, load({ inFlight })))).toEqual([5000, Infinity]);
});

test("of answers that come out of order, believes the lowest count", () => {
  const quota = announced(0);
  quota.read(1, attempt({ serial: 2, sentAt: -1 }), { remaining: 7, resetMs: 5000 });
  expect(quota.emptyUntil).toBe(5000);
});

test.each([
  ["once a second is a window's", 1000, true],
  ["five times a second is a bucket's", 200, false],
])("a count that rises %s", (_, everyMs, isWindow) => {
  const quota = announced(19, 1000);
  for (let serial = 2; serial < 10; serial++) {
    const sentAt = serial * everyMs;
    quota.read(sentAt, attempt({ serial, sentAt }), { limit: 20, remaining: 19, resetMs: 1000 });
  }
  expect(quota.explains({ remaining: 0, resetMs: 1000 })).toBe(isWindow);
});

test("sends the kept call a whole number of seconds after the window's first", () => {
  expect(announced(1, 5700).opensAt(0, load())).toBe(5000);
});

test("keeps none back from a job that would fill its last window, if that is long", () => {
  expect([41, 30].map((queued) => announced(1, 10_000).opensAt(0, load({ queued })))).toEqual([0, 9500]);
});
