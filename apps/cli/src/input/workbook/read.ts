import { setImmediate } from "node:timers/promises";
import { badLine, messageOf, Refusal } from "../../errors.js";
import { MAX_ROW_SIZE, ROW_TOO_LARGE } from "../../limits.js";
import type { Options } from "../../options.js";
import { type Cells, findHeader, type Header, hasNames, namesOf, SAMPLE_LINES, widthOf } from "../header.js";
import { peek } from "../peek.js";
import { type Batches, namesLike, quote, quoteAll, type Row, type Wanted } from "../row.js";
import { readTable } from "../table.js";
import { type Archive, openArchive } from "./archive.js";
import { type Book, readBook } from "./book.js";
import { doubtAbout } from "./cell.js";
import { readSheet } from "./sheet.js";

/** A sheet that has been read far enough to find its header. `lines` start again from its top. */
interface Table {
  header: Header;
  lines: Batches<Cells>;
}

/** A sheet does not store the empty cells at the end of a row. */
function padTo(width: number, { cells }: Cells): void {
  while (cells.length < width) cells.push(null);
}

/** Gives nothing for a tab that has no table. */
async function openTable(
  path: string | undefined,
  { archive, book }: { archive: Archive; book: Book },
  { names }: Wanted,
  { lines: range }: Options,
): Promise<Table | undefined> {
  if (path === undefined) return undefined;
  const xml = archive(path);
  if (!xml) throw new Error(`${path} is missing`);
  async function* batches(): Batches<Cells> {
    const { first = 1, last = Infinity } = range ?? {};
    for (const batch of readSheet(xml as Uint8Array, book))
      yield batch.filter(({ line }) => line >= first && line <= last);
  }
  const sample: Cells[] = [];
  const [, lines] = await peek(batches(), (head) => {
    sample.push(...(head.at(-1) ?? []).filter((line) => widthOf(line) > 0));
    return sample.length >= SAMPLE_LINES;
  });
  sample.splice(SAMPLE_LINES);
  const width = Math.max(...sample.map(({ cells }) => cells.length));
  for (const line of sample) padTo(width, line);
  const header = range ? sample[0] : findHeader(sample, names);
  return header && { header, lines };
}

async function chooseTable(bytes: AsyncIterable<Buffer>, wanted: Wanted, options: Options): Promise<Table | undefined> {
  const archive = await openArchive(bytes);
  const book = readBook(archive);
  const open = ({ path }: Book["tabs"][number]) => openTable(path, { archive, book }, wanted, options);
  const { tabs } = book;
  const names = tabs.map(({ name }) => name);
  if (options.sheet !== undefined) {
    const tab = tabs[names.indexOf(namesLike(options.sheet, names)[0] ?? "")] ?? tabs[Number(options.sheet) - 1];
    if (tab) return open(tab);
    throw new Refusal(`no sheet is named ${quote(options.sheet)}. The workbook has ${quoteAll(names)}.`);
  }
  const tables = (await Promise.all(tabs.map(open))).filter((table) => table !== undefined);
  if (tables.length < 2) return tables[0];
  const likely = tables.filter(({ header }) =>
    wanted.names.length > 0 ? hasNames(header, wanted.names) : widthOf(header) > 1,
  );
  if (likely.length === 1) return likely[0];
  throw new Refusal(`the workbook has several sheets: ${quoteAll(names)}. Say which with --sheet.`);
}

/** Refuses a doubtful cell that would be sent. One that is only shown in the output is left empty. */
function checkCells({ line, cells }: Cells, header: string[], used: string[]): void {
  let size = 0;
  cells.forEach((cell, at) => {
    if (typeof cell === "string") size += cell.length;
    if (size > MAX_ROW_SIZE) throw badLine(line, ROW_TOO_LARGE);
    const doubt = doubtAbout(cell);
    if (doubt && used.includes(header[at] ?? ""))
      throw badLine(line, `column ${quote(header[at] ?? "")} holds ${doubt}`);
    if (doubt && typeof cell === "string") cells[at] = null;
  });
}

async function* checkedLines({ header, lines }: Table, wanted: Wanted): Batches<Cells> {
  const names = namesOf(header);
  const used = wanted.wholeRow ? names : wanted.names.flatMap((name) => namesLike(name, names));
  for await (const batch of lines) {
    const below = batch.filter(({ line }) => line > header.line);
    for (const line of below) {
      checkCells(line, names, used);
      padTo(names.length, line);
    }
    yield below;
    // Nothing here waits for the disk, so signals and timers would otherwise wait for the whole sheet.
    await setImmediate();
  }
}

export async function* readWorkbook(bytes: AsyncIterable<Buffer>, wanted: Wanted, options: Options): Batches<Row> {
  try {
    const table = await chooseTable(bytes, wanted, options);
    if (table) yield* readTable(table.header, checkedLines(table, wanted), wanted, options);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal(`the input is not a readable .xlsx workbook: ${messageOf(error)}`);
  }
}
