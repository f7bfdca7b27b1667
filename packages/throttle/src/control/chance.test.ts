import { expect, test } from "vitest";
import { Chance } from "./chance.js";

const ASSUMED = { share: 0.02, bunch: 1 };

function cutAt(chance, levels, serialOf) {
  return levels.map((level, index) => {
    chance.absorb(serialOf(index), ASSUMED);
    return chance.cut(serialOf(index), level);
  });
}

test("lets a lone error pass, but not two close together", () => {
  const chance = new Chance();
  expect([100, 200, 205].map((serial) => chance.absorb(serial, ASSUMED))).toEqual([true, true, false]);
});

test("tolerates errors that cuts did not make rarer, until they come densely", () => {
  const chance = new Chance();
  expect(cutAt(chance, [128, 110, 80, 50, 25], (index) => 10 * index).at(-1)).toBe(true);
  for (let serial = 50; serial < 1000; serial += 10) expect(chance.absorb(serial, ASSUMED)).toBe(true);
  for (let serial = 1000; serial < 1020; serial++) chance.absorb(serial, ASSUMED);
  expect(chance.isProven).toBe(false);
});

test.each([
  ["settle at one level", [128, 60, 40, 41, 40, 41, 40], (index) => 10 * index],
  ["make errors rarer", [128, 110, 80, 50, 25], (index) => 10 ** index],
])("cuts that %s have found a real limit", (_, levels, serialOf) => {
  expect(cutAt(new Chance(), levels, serialOf)).not.toContain(true);
});
