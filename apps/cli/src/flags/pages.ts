import { type Path, parsePath } from "../answer/path.js";
import { Refusal } from "../errors.js";
import type { AnswerOptions } from "./answers.js";
import { type FlagGroup, flag } from "./group.js";
import { count } from "./values.js";

export interface PageOptions {
  /** The array whose elements are the output's rows or, in a batch, the answers to its rows. */
  each?: Path;
  /** `link`, or a template for the next page's URL. */
  next?: string;
  /** The most rows in one request. */
  batch?: number;
  /** The template for one row of a batch. */
  row?: string;
}

function arrayPath(text: string): Path {
  const path = parsePath(text.replace(/\.?\[\*?\]$/, "") || "body", "--each");
  if (path.root !== "body") throw new Refusal("--each names an array in the body, such as body or body.data");
  return path;
}

export const pageFlags: FlagGroup<PageOptions & AnswerOptions> = {
  heading: "Pages and batches:",
  flags: () => [
    flag("--each <path>", "one output row for each element of this array, such as body.data", arrayPath),
    flag("--next <link|url>", "follow pages by the Link header, or by a URL with {body.cursor}, {page} or {offset}"),
    flag("--batch <count>", "send this many rows to a request, as {rows} in the body", count).conflicts("next"),
    flag("--row <template>", "one row of a batch, as JSON (default: the whole row)"),
  ],
  check({ row, batch, retryIf = [] }) {
    if (!batch && retryIf.some(({ path }) => path.root === "item")) {
      throw new Refusal("--retry-if on an item needs --batch: only there can one element be sent again");
    }
    if (row !== undefined && batch === undefined) throw new Refusal("--row is one row of a --batch. Use --body.");
  },
};
