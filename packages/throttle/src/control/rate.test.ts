import { expect, test } from "vitest";
import { Rate } from "./rate.js";

/** Sends as the pace allows into a token bucket, with a pause of a second after each refusal. Gives each new pace. */
function paces(perSecond, burst, count) {
  const rate = new Rate();
  const found = [];
  let [now, tokens] = [0, burst];
  const wait = (ms) => {
    now += ms;
    tokens = Math.min(burst, tokens + (ms * perSecond) / 1000);
  };
  while (found.length < count) {
    rate.begin(now, 2);
    if (tokens >= 1) {
      tokens--;
      wait(Math.max(1, rate.opensAt - now));
      continue;
    }
    rate.refused();
    rate.pushedBack(false, "pause", false);
    wait(1000);
    rate.resume(now);
    found.push({ at: now, perSecond: rate.perMs * 1000 });
  }
  return found;
}

test("sets no pace until pushback", () => {
  const rate = new Rate();
  rate.begin(0, 1);
  expect([rate.perMs, rate.opensAt]).toEqual([Infinity, -Infinity]);
});

test.each([
  [200, 20],
  [50, 10],
  [400, 100],
])("two refusals put the pace close to a limit of %d with a burst of %d", (perSecond, burst) => {
  const share = paces(perSecond, burst, 2)[1].perSecond / perSecond;
  expect(share).toBeGreaterThan(0.85);
  expect(share).toBeLessThan(1.03);
});

test("climbs more and more rarely while the limit stays the same", () => {
  const [, second, third, fourth, fifth] = paces(200, 20, 5).map(({ at }) => at);
  expect(fourth - third).toBeGreaterThan(1.3 * (third - second));
  expect(fifth - fourth).toBeGreaterThan(1.3 * (fourth - third));
});

test("after one long stop, goes on at about the old pace", () => {
  const rate = new Rate();
  for (let now = 0; now <= 1000; now += 2) rate.begin(now, 2);
  rate.refused();
  rate.pushedBack(false, "pause", false);
  rate.resume(13_000);
  expect(rate.perMs * 1000).toBeCloseTo(475);
});

/** Sends `calls` at the pace from `now` and one more that is refused, and stays shut for `shutMs`. Gives the end. */
function meetBlock(rate, now, calls, shutMs) {
  for (let sent = 0; sent <= calls; sent++, now = Math.max(now, rate.opensAt)) rate.begin(now, 2);
  rate.refused();
  for (let probes = 0; probes <= 3; probes++) rate.pushedBack(probes > 0, "limit", false);
  rate.resume(now + shutMs);
  return now + shutMs;
}

test("after a silent block, tries windows of one second, then of two", () => {
  const rate = new Rate();
  const now = meetBlock(rate, 0, 60, 30_000);
  expect(rate.estimate.perMs * 1000).toBeCloseTo(60);
  meetBlock(rate, now, 60, 30_000);
  expect(rate.estimate.perMs * 1000).toBeCloseTo(30);
});

test("a first run in which nothing was accepted sets no pace", () => {
  const rate = new Rate();
  meetBlock(rate, 0, 0, 5000);
  expect(rate.perMs).toBe(Infinity);
});
