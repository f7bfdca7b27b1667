import type { Item } from "../request/build.js";
import { duration, number, rowName } from "./words.js";

/** A row that has been on its way for this long is named. */
const STUCK_AFTER_MS = 5000;
const MOST_NAMED = 3;

interface Request {
  index: number;
  input: unknown;
}

interface OpenRow {
  request: Request;
  since: number;
  /** Set between attempts. */
  retry?: { cause: () => string; at: number };
}

/** The rows that have been sent and have not ended. Results are written in order, so the oldest holds up the output. */
export class WaitingRows {
  /** By the index of the request, oldest first. */
  readonly #open = new Map<number, OpenRow>();

  sending(request: Request): void {
    const row = this.#open.get(request.index);
    if (row) row.retry = undefined;
    else this.#open.set(request.index, { request, since: performance.now() });
  }

  /** `cause` is asked only if the row comes to be named. */
  retrying({ index }: Request, delayMs: number, cause: () => string): void {
    const row = this.#open.get(index);
    if (row) row.retry = { cause, at: performance.now() + delayMs };
  }

  ended({ index }: Request): void {
    this.#open.delete(index);
  }

  /** One line for each of the rows that have waited longest, with the reason. */
  describe(): string[] {
    const now = performance.now();
    const stuck = [...this.#open.values()].filter(
      ({ since, retry }) => Math.max(now, retry?.at ?? 0) - since >= STUCK_AFTER_MS,
    );
    const lines = stuck.slice(0, MOST_NAMED).map(({ request, since, retry }) => {
      const { index = request.index, label } = request.input as Partial<Item> & { index?: number };
      if (!retry) return `${rowName(index, label)} has had no whole answer for ${duration(now - since)}`;
      const when = retry.at > now ? `in ${duration(retry.at - now)}` : "in its turn";
      return `${rowName(index, label)} is tried again ${when}, after ${retry.cause()}`;
    });
    return stuck.length > MOST_NAMED ? [...lines, `${number(stuck.length - MOST_NAMED)} more are waiting`] : lines;
  }
}
