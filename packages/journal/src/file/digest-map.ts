/** A digest's 24 hex digits fill three 32-bit words. */
const WORDS = 3;
const FIRST_SLOTS = 1024;
const MOST_FULL = 0.75;

/**
 * A map from digests to whole numbers from 0 up: a hash table with linear probing, in typed arrays. A million entries take
 * 40 MB. A `Map` of strings takes several times that, on a heap that V8 lets grow to a multiple of what it holds: with
 * those, a job of a million rows peaked at 970 MB.
 */
export class DigestMap {
  #keys = new Int32Array(FIRST_SLOTS * WORDS);
  /** Each value plus one, so that 0 marks a free slot. */
  #values = new Float64Array(FIRST_SLOTS);
  #size = 0;

  get(digest: string): number | undefined {
    if (this.#size === 0) return undefined;
    const stored = this.#values[this.#slotOf(word(digest, 0), word(digest, 1), word(digest, 2))];
    return stored ? stored - 1 : undefined;
  }

  set(digest: string, value: number): void {
    if (this.#size >= this.#values.length * MOST_FULL) this.#grow();
    this.#put(word(digest, 0), word(digest, 1), word(digest, 2), value + 1);
  }

  *values(): Generator<number> {
    for (const stored of this.#values) if (stored) yield stored - 1;
  }

  /** The slot that has this key, or else the free one where it belongs. A digest is its own hash. */
  #slotOf(a: number, b: number, c: number): number {
    const keys = this.#keys;
    const mask = this.#values.length - 1;
    for (let slot = a & mask; ; slot = (slot + 1) & mask) {
      const at = slot * WORDS;
      if (!this.#values[slot] || (keys[at] === a && keys[at + 1] === b && keys[at + 2] === c)) return slot;
    }
  }

  #put(a: number, b: number, c: number, stored: number): void {
    const slot = this.#slotOf(a, b, c);
    if (!this.#values[slot]) this.#size++;
    this.#values[slot] = stored;
    this.#keys[slot * WORDS] = a;
    this.#keys[slot * WORDS + 1] = b;
    this.#keys[slot * WORDS + 2] = c;
  }

  #grow(): void {
    const keys = this.#keys;
    const values = this.#values;
    this.#keys = new Int32Array(keys.length * 2);
    this.#values = new Float64Array(values.length * 2);
    this.#size = 0;
    values.forEach((stored, slot) => {
      const at = slot * WORDS;
      if (stored) this.#put(keys[at] as number, keys[at + 1] as number, keys[at + 2] as number, stored);
    });
  }
}

const CODE_OF_0 = 48;
const CODE_OF_A = 97;

/** Eight lower-case hex digits as a number, without the cost of cutting a string. */
function word(digest: string, at: number): number {
  let value = 0;
  for (let digit = at * 8; digit < at * 8 + 8; digit++) {
    const code = digest.charCodeAt(digit);
    value = (value << 4) | (code < CODE_OF_A ? code - CODE_OF_0 : code - CODE_OF_A + 10);
  }
  return value;
}
