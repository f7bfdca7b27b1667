import { expect, test } from "vitest";
import { Chance } from "./chance.js";

const LEAST = { share: 0.02, bunch: 1 };

/** A server that has shown a real limit, by refusing many calls in a row. */
function limited() {
  const chance = new Chance(LEAST);
  for (let serial = 1; chance.absorb(serial); serial++);
  return chance;
}

/** Meets an error and cuts, every `gap` calls. Gives whether each cut was the one to be undone. */
function cutEvery(chance, gap, count, hasClimbed) {
  return Array.from({ length: count }, (_, index) => {
    const serial = 1000 + gap * index;
    chance.absorb(serial);
    return chance.cut(serial, hasClimbed);
  });
}

test("learns a steady share of errors from the start, with no cut", () => {
  const chance = new Chance(LEAST);
  for (let serial = 4; serial < 4000; serial += 4) expect(chance.absorb(serial)).toBe(true);
});

test("at a real limit, lets a lone error pass, but not two close together", () => {
  const chance = limited();
  expect([1000, 1005].map((serial) => chance.absorb(serial))).toEqual([true, false]);
});

test("tolerates errors that cuts did not help, until they come densely", () => {
  const chance = limited();
  expect(cutEvery(chance, 10, 7, false)).toEqual([false, false, false, false, false, false, true]);
  for (let serial = 1070; serial < 2000; serial += 10) expect(chance.absorb(serial)).toBe(true);
  for (let serial = 2000; serial < 2020; serial++) chance.absorb(serial);
  expect(chance.isProven).toBe(false);
});

test("cuts after which the load could climb again have found a real limit", () => {
  expect(cutEvery(limited(), 40, 50, true)).not.toContain(true);
});

test("each cut that does not help is deeper than the last", () => {
  const chance = limited();
  cutEvery(chance, 10, 3, false);
  expect(chance.depth).toBeCloseTo(0.93 ** 2);
});
