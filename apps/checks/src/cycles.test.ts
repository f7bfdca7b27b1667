import { rmSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { findCycles } from "./cycles.js";
import { scratch, write } from "./workspace.js";

function cyclesIn(files) {
  const folder = write(scratch(), files);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return findCycles(folder, Object.keys(files));
}

test.each([
  'import { a } from "./a.js";',
  'import type { A } from "./a.js";',
  'export * from "./a.js";',
  'export type B = import("./a.js").A;',
  'await import("./a.js");',
])("finds a cycle closed by %s", (source) => {
  expect(cyclesIn({ "a.ts": 'import "./b.js";', "b.tsx": source })).toEqual([["a.ts", "b.tsx", "a.ts"]]);
});

test("finds a cycle through two packages", () => {
  const [a, b] = ["packages/a/src/index.ts", "packages/b/src/index.ts"];
  expect(cyclesIn({ [a]: 'import "@dogged/b";', [b]: 'import "@dogged/a";' })).toEqual([[a, b, a]]);
});

test("two routes to one file are no cycle", () => {
  expect(cyclesIn({ "a.ts": 'import "./b.js"; import "./c.js";', "b.ts": 'import "./c.js";', "c.ts": "" })).toEqual([]);
});
