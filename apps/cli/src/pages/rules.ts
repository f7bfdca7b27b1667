import type { BufferedResponse, PaginateOptions } from "@dogged/fetch";
import type { Task } from "../job/task.js";
import { type Json, type JsonObject, parse, stringify } from "../json.js";
import type { Options } from "../options.js";
import { BY_LINK } from "./builder.js";
import { elementsOf, noArray } from "./each.js";
import { answerOfPage } from "./judge.js";
import { nextTemplate } from "./next-template.js";

/** A row, as the first request of its listing. */
export type Listing = Task & { id: string };

/** Finds each page's items and the next page, as `--each` and `--next` say. */
export class PageRules {
  readonly #template;
  /** By listing, the items of its latest page. It is kept only where the next page is found by counting. */
  readonly #latest = new WeakMap<Listing, string>();
  /** By listing, the number of a page that was the same as the one before it. */
  readonly #repeated = new WeakMap<Listing, number>();
  #hasFoundNext = false;
  #hasItems = false;
  #endedOnEmpty = false;

  constructor(readonly options: Options) {
    const { next = BY_LINK } = options;
    this.#template = next === BY_LINK ? undefined : nextTemplate(next);
  }

  readonly items = (page: BufferedResponse): Json[] => {
    const { each } = this.options;
    const answer = answerOfPage(page);
    if (!each) return Array.isArray(answer.body()) ? (answer.body() as Json[]) : [null];
    const elements = elementsOf(each, answer);
    if (!elements) throw new Error(noArray(each, answer));
    return elements;
  };

  readonly next: PaginateOptions<Json, Listing>["next"] = (page, { input, number, items, count, link }) => {
    const template = this.#template;
    const url = template
      ? template.render({
          firstUrl: input.url,
          cells: parse(input.cells ?? "{}") as JsonObject,
          answer: { ...answerOfPage(page), item: items.at(-1) },
          pages: number,
          items: count,
        })
      : link;
    const onlyCounts = template?.paths.length === 0;
    this.#hasFoundNext ||= url !== undefined;
    this.#hasItems ||= items.length > 0;

    if (items.length === 0) {
      if (url === undefined || onlyCounts) return undefined;
      if (this.options.keepGoing) return url;
      this.#endedOnEmpty ||= URL.parse(url, page.url)?.href !== page.url;
      return undefined;
    }
    if (onlyCounts) this.#checkNotRepeated(input, items, number);
    return url;
  };

  /** Whether this page's items have all been given already. */
  isRepeat(listing: Listing, number: number): boolean {
    return this.#repeated.get(listing) === number;
  }

  /** What the user should know of how the listings ended. */
  notes(): string[] {
    const notes: string[] = [];
    if (this.#hasItems && !this.#hasFoundNext) {
      const wanted = this.#template?.paths.map(({ source }) => source).join(" and ") ?? 'a Link header with rel="next"';
      notes.push(`No answer has ${wanted}, so only the first page was read.`);
    }
    if (this.#endedOnEmpty) {
      notes.push("An empty page ended a listing, though it named another. To follow such pages, pass --keep-going.");
    }
    return notes;
  }

  /** A server that ignores the counter, or stops it at the last page, would give the same page for ever. */
  #checkNotRepeated(listing: Listing, items: Json[], number: number): void {
    const text = stringify(items);
    if (this.#latest.get(listing) === text) {
      this.#repeated.set(listing, number);
      throw new Error(`The pages loop: page ${number} is the same as page ${number - 1} (see --next)`);
    }
    this.#latest.set(listing, text);
  }
}
