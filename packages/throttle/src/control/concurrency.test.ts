import { expect, test } from "vitest";
import { attempt, load } from "../../test/attempts.js";
import { Concurrency } from "./concurrency.js";

/** Answers `count` calls with every slot in use, and gives the limit after each. */
function answer(concurrency, count, latencyAt = () => 100) {
  return Array.from({ length: count }, () => {
    const { limit } = concurrency;
    concurrency.succeeded(latencyAt(limit), attempt({ inFlightAtSend: limit }), load({ inFlight: limit - 1 }));
    return concurrency.limit;
  });
}

test("doubles from 8 to the ceiling while latency holds", () => {
  expect([...new Set(answer(new Concurrency(100), 60))]).toEqual([8, 16, 32, 64, 100]);
});

test("stays near the knee of a server with 20 workers", () => {
  const limits = answer(new Concurrency(128), 5000, (limit) => 100 * Math.max(1, limit / 20)).slice(2000);
  const mean = limits.reduce((a, b) => a + b) / limits.length;
  expect(mean).toBeGreaterThan(17);
  expect(mean).toBeLessThan(28);
});

test("caps at those that were let in, and waits twice as long after each failed test", () => {
  const concurrency = new Concurrency(128);
  concurrency.cut(attempt({ inFlightAtSend: 8 }), load({ inFlight: 7 }));
  concurrency.cutByOne();
  expect(concurrency.limit).toBe(6);
  const waits = [1, 2, 3].map(() => {
    let successes = 0;
    for (; concurrency.cap === 6; successes++) concurrency.succeeded(100, attempt({ inFlightAtSend: 6 }), load());
    concurrency.cut(attempt({ inFlightAtSend: 7 }), load({ inFlight: 6 }));
    return successes;
  });
  expect(waits).toEqual([30, 60, 120]);
});

test.each([
  [17, "unpaced", true],
  [3, "unpaced", false],
  [1, "unpaced", false],
  [17, "paced", true],
  [16, "paced", false],
])("after a peak of 16, whether a cap explains pushback with %d in flight, %s", (inFlightAtSend, mode, explains) => {
  const concurrency = new Concurrency(128);
  concurrency.succeeded(100, attempt({ inFlightAtSend: 16 }), load({ inFlight: 15 }));
  expect(concurrency.explains(attempt({ inFlightAtSend }), mode === "paced", 0)).toBe(explains);
});
