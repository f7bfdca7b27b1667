import { raceAbort } from "./race-abort.js";

/**
 * Limits the harm of a mistyped `verify` while there is no applied write to check it against. Such a lookup calls every
 * write absent, so only one write of the batch is sent again, as a trial, until it has used up its attempts. The other
 * absent writes wait for evidence: a write that the lookup finds, or one that ends `ok`. Writes are known by their indexes.
 */
export class Trial {
  #hasEvidence = false;
  /** The write that was sent again. */
  #chosen: number | undefined;
  readonly #waiting = new Map<number, (isChosen: boolean) => void>();

  /** It keeps in `open` the writes that have not ended, for as long as others may be waiting for their evidence. */
  constructor(private readonly open: Set<number>) {}

  get hasEvidence(): boolean {
    return this.#hasEvidence;
  }

  noteEvidence(): void {
    if (this.#hasEvidence) return;
    this.#hasEvidence = true;
    this.open.clear();
    this.#review();
  }

  began(index: number): void {
    if (!this.#hasEvidence) this.open.add(index);
  }

  /**
   * Only the first call for a write counts. A trial that `wasRefused`, or never left, did no harm and showed nothing, so
   * another write takes its place. None replaces a trial that has used up its attempts.
   */
  ended(index: number, wasRefused: boolean): void {
    if (!this.open.delete(index)) return;
    this.#waiting.delete(index);
    if (wasRefused && index === this.#chosen) this.#chosen = undefined;
    this.#review();
  }

  /** Gives true if this absent write is to be the trial, and false once there is evidence or none can come. */
  async choose(index: number, signal: AbortSignal): Promise<boolean> {
    if (index === this.#chosen && !this.#hasEvidence) return true;
    const choice = new Promise<boolean>((resolve) => this.#waiting.set(index, resolve));
    this.#review();
    return raceAbort(choice, signal);
  }

  #review(): void {
    if (!this.#hasEvidence && this.#chosen === undefined) {
      [this.#chosen] = this.#waiting.keys();
      if (this.#chosen !== undefined) this.#wake(this.#chosen, true);
    } else if (this.#hasEvidence || this.#waiting.size === this.open.size) {
      for (const index of this.#waiting.keys()) this.#wake(index, false);
    }
  }

  #wake(index: number, isChosen: boolean): void {
    this.#waiting.get(index)?.(isChosen);
    this.#waiting.delete(index);
  }
}
