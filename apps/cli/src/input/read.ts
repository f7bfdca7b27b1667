import { createReadStream } from "node:fs";
import { Refusal, reasonOf } from "../errors.js";
import { isUrl } from "../flags/input.js";
import type { Options } from "../options.js";
import { readJsonRows } from "./json-rows.js";
import { peek } from "./peek.js";
import type { Batches, Row, Wanted } from "./row.js";
import { decode } from "./text.js";
import { readUrls } from "./urls.js";

// The first four bytes of an .xlsx workbook, and of an .xls or encrypted one.
const ZIP = "504b0304";
const COMPOUND_FILE = "d0cf11e0";
const LONE_URL = /^("https?:[^"\r\n]*"|https?:[^,;\t\r\n]*)([\r\n]|$)/i;

async function* bytesOf(path: string): AsyncGenerator<Buffer> {
  try {
    yield* path === "-" ? process.stdin : createReadStream(path);
  } catch (error) {
    throw new Refusal(`cannot read ${path}: ${reasonOf(error)}`);
  }
}

function needUrl({ url }: Options): void {
  if (url === undefined) throw new Refusal("rows need a --url, such as 'https://example.org/items/{id}' or '{url}'");
}

/** The rows of any input, as they arrive. The CSV and workbook libraries are loaded only for those formats. */
export async function* readRows(options: Options, wanted: Wanted): Batches<Row> {
  if (isUrl(options.input)) return yield [{ line: 1, value: options.input }];
  const [chunks, bytes] = await peek(bytesOf(options.input), (head) => Buffer.concat(head).length >= 4);
  const head = Buffer.concat(chunks);
  const magic = head.toString("hex", 0, 4);
  if (magic === COMPOUND_FILE) {
    throw new Refusal("the input is an old .xls workbook, or has a password. Save it as .xlsx or CSV, without one.");
  }
  if (magic === ZIP) {
    needUrl(options);
    return yield* (await import("./workbook/read.js")).readWorkbook(bytes, wanted, options);
  }
  if (options.sheet !== undefined) throw new Refusal("--sheet is for .xlsx workbooks, and the input is text");

  const decoded = decode(head, bytes, options.encoding);
  const [start, text] = await peek(decoded, (read) => /\S/.test(read.at(-1) ?? ""));
  const first = start.at(-1)?.trimStart() ?? "";
  const namedTable = /\.[ct]sv$/i.test(options.input);
  if (/\.(jsonl?|ndjson)$/i.test(options.input) || (!namedTable && /^[[{]/.test(first))) {
    if (options.lines) throw new Refusal("--lines is for tables, and the input is JSON");
    return yield* readJsonRows(text, options.url !== undefined && /\.json$/i.test(options.input));
  }
  if (options.url === undefined && !options.lines && (!namedTable || LONE_URL.test(first))) {
    return yield* readUrls(text);
  }
  needUrl(options);
  yield* (await import("./csv.js")).readCsv(text, wanted, options);
}
