import { isFinal } from "@dogged/internal";
import type { BufferedResponse } from "../response/buffered-response.js";
import type { PageOutcome } from "./types.js";

/** A page failed for good, so the items that came before it are not the whole listing. */
export class PageError extends Error {
  override readonly name = "PageError";
  /** From 1. */
  readonly number: number;
  readonly status: number | undefined;
  /** The page's address, from which a new `paginate` can carry on. It is kept out of logs, as it may hold a secret. */
  declare readonly url: string;
  declare readonly response: BufferedResponse | undefined;
  /** False when this page or an earlier one was asked for by a write, which reading the listing again would repeat. */
  declare readonly retryable?: false;

  constructor({ number, url, response, error }: PageOutcome<unknown, unknown>, afterWrite = false) {
    super(`Page ${number} failed: ${error instanceof Error ? error.message : error}`, { cause: error });
    this.number = number;
    this.status = response?.status;
    if (afterWrite || isFinal(error)) Object.assign(this, { retryable: false });
    Object.defineProperties(this, { url: { value: url }, response: { value: response } });
  }
}
