import { createHash } from "node:crypto";

/** A number from 0 up to 1 that depends only on `parts`. */
export const randomFrom = (...parts: unknown[]): number =>
  createHash("sha256").update(JSON.stringify(parts)).digest().readUInt32BE() / 2 ** 32;

/** Like `Math.random`, with the same sequence for the same seed. */
export function seededRandom(seed: number | string): () => number {
  let draws = 0;
  return () => randomFrom(seed, draws++);
}
