/** Pages that are remembered, so that a listing of any length takes the same memory. */
const RECENT_PAGES = 4096;
/** A filtered scan can give many empty pages in a row, but a counter that has run past the end gives them for ever. */
const MAX_EMPTY_PAGES = 1000;

const isPowerOfTwo = (number: number): boolean => (number & (number - 1)) === 0;

/** Notices a listing that would never end. */
export class LoopGuard {
  readonly #recent = new Map<string, number>();
  /** Pages 1, 2, 4, 8 and so on are never forgotten, which catches a loop of any length, as Brent's algorithm does. */
  readonly #landmarks = new Map<string, number>();
  readonly #order: string[] = [];
  #emptyPages = 0;

  /** The number of the page that was asked for in the same way, if there was one. */
  find(key: string): number | undefined {
    return this.#recent.get(key) ?? this.#landmarks.get(key);
  }

  add(key: string, number: number): void {
    if (isPowerOfTwo(number)) this.#landmarks.set(key, number);
    const slot = (number - 1) % RECENT_PAGES;
    this.#recent.delete(this.#order[slot] as string);
    this.#recent.set(key, number);
    this.#order[slot] = key;
  }

  /** Throws once too many pages in a row have been empty and named another. */
  countItems(count: number): void {
    this.#emptyPages = count > 0 ? 0 : this.#emptyPages + 1;
    if (this.#emptyPages >= MAX_EMPTY_PAGES) {
      throw new Error(`The pages never end: the last ${MAX_EMPTY_PAGES} were empty, and each named another`);
    }
  }
}
