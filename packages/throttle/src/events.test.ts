import { expect, test } from "vitest";
import { settle, sleep, times, useFakeTime } from "../test/harness.js";
import { createThrottle } from "./index.js";

useFakeTime();

async function eventsOf(count, work) {
  const events = [];
  const call = createThrottle({ key: () => "api", onEvent: (event) => events.push(event) }).wrap(work);
  await settle(times(count, (index) => call(index)));
  return events;
}

test("reports each raise of the concurrency", async () => {
  const raises = (await eventsOf(1000, () => sleep(50))).filter(({ type }) => type === "raise");
  expect(raises.slice(0, 4)).toEqual(
    [16, 32, 64, 128].map((limit) => ({ key: "api", type: "raise", reason: "concurrency", limit, rate: Infinity })),
  );
});

test("reports a pause with its end, then the pace that follows", async () => {
  const events = await eventsOf(100, (index) => (index ? sleep(50) : Promise.reject({ retryAfterMs: 3000 })));
  expect(events[0]).toMatchObject({ type: "pause", reason: "retry-after", until: 3000 });
  expect(events.find(({ type }) => type === "cut")).toMatchObject({ reason: "rate", rate: expect.any(Number) });
});

test("reports an outage and its recovery, once each", async () => {
  const events = await eventsOf(200, () => sleep(5).then(() => Date.now() < 2000 && Promise.reject({ status: 502 })));
  expect(events.filter(({ reason }) => reason === "outage").map(({ type }) => type)).toEqual(["outage", "recovery"]);
});
