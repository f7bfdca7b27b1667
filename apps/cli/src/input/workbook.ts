import readSheets from "read-excel-file/node";
import { badLine, messageOf, Refusal } from "../errors.js";
import { Digits, type Json } from "../json.js";
import { MAX_ROW_SIZE, ROW_TOO_LARGE } from "../limits.js";
import type { Options } from "../options.js";
import { type Cells, findHeader, type Header, hasNames, namesOf, SAMPLE_LINES, widthOf } from "./header.js";
import { type Batches, namesLike, quote, quoteAll, type Row, type Wanted } from "./row.js";
import { readTable } from "./table.js";
import { UNCALCULATED } from "./workbook-xml.js";
import { repack } from "./workbook-zip.js";

interface Sheet {
  name: string;
  lines: Cells[];
}

/** A spreadsheet shows 15 digits, and stores noise after them. Whole numbers are kept as they were stored. */
const parseNumber = (text: string): number | Digits =>
  /^-?[1-9]\d{15,}$/.test(text) ? new Digits(text) : Number(Number(text).toPrecision(15));

const BATCH_ROWS = 1000;
const DAY_MS = 86_400_000;
/** Stands for a date cell whose meaning depends on a format that the reader does not pass on. */
const EARLY_DATE = "\0early date";

/** A cell has no time zone, so none is added. A time alone falls on `dayZero`, which its workbook counts from. */
function dateText(date: Date, dayZero: number): string {
  const time = Math.round(date.getTime() / 10) * 10;
  const days = (time - dayZero) / DAY_MS;
  // Spreadsheets disagree on the dates before March 1900, and a duration of some days is stored as one of them.
  if (days >= 1 && days < 61) return EARLY_DATE;
  const iso = new Date(time).toISOString().replace(/(\.000)?Z$/, "");
  return days >= 0 && days < 1 ? iso.slice(11) : iso.replace(/T00:00:00$/, "");
}

async function load(bytes: AsyncIterable<Buffer>): Promise<Sheet[]> {
  try {
    const { zip, dayZero } = await repack(bytes);
    const sheets = await readSheets(zip, { parseNumber });
    return sheets.map(({ sheet, data }) => ({
      name: sheet,
      lines: data.map((cells: unknown[], at) => {
        cells.forEach((cell, column) => {
          if (cell instanceof Date) cells[column] = dateText(cell, dayZero);
        });
        return { line: at + 1, cells: cells as Json[] };
      }),
    }));
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal(`the input is not a readable .xlsx workbook: ${messageOf(error)}`);
  }
}

function headerOf({ lines }: Sheet, { names }: Wanted, { lines: range }: Options): Header | undefined {
  const filled = lines.filter((line) => line.line >= (range?.first ?? 1) && widthOf(line) > 0);
  return range ? filled[0] : findHeader(filled.slice(0, SAMPLE_LINES), names);
}

function chooseSheet(sheets: Sheet[], wanted: Wanted, options: Options): Sheet | undefined {
  const names = sheets.map(({ name }) => name);
  if (options.sheet !== undefined) {
    const sheet = sheets[names.indexOf(namesLike(options.sheet, names)[0] ?? "")] ?? sheets[Number(options.sheet) - 1];
    if (sheet) return sheet;
    throw new Refusal(`no sheet is named ${quote(options.sheet)}. The workbook has ${quoteAll(names)}.`);
  }
  const filled = sheets.filter(({ lines }) => lines.length > 0);
  if (filled.length < 2) return filled[0];
  const tables = filled.filter((sheet) => {
    const header = headerOf(sheet, wanted, options);
    return header && (wanted.names.length > 0 ? hasNames(header, wanted.names) : widthOf(header) > 1);
  });
  if (tables.length === 1) return tables[0];
  throw new Refusal(`the workbook has several sheets: ${quoteAll(names)}. Say which with --sheet.`);
}

/** Says why a cell's stored value may not be what its author sees, or returns nothing if it can be trusted. */
function doubtAbout(cell: Json): string | undefined {
  if (cell === UNCALCULATED) return "a formula with no saved result. Open the workbook in a spreadsheet and save it.";
  if (cell === EARLY_DATE) return "a duration of a day or more, or a date too early to trust. Enter it as text.";
  if (typeof cell !== "number" || Math.abs(cell) < 1e15) return undefined;
  return "a number of over 15 digits, which a spreadsheet rounds. Format the column as text and enter it again.";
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

export async function* readWorkbook(bytes: AsyncIterable<Buffer>, wanted: Wanted, options: Options): Batches<Row> {
  const sheet = chooseSheet(await load(bytes), wanted, options);
  const header = sheet && headerOf(sheet, wanted, options);
  if (!sheet || !header) return;
  const names = namesOf(header);
  const used = wanted.wholeRow ? names : wanted.names.flatMap((name) => namesLike(name, names));
  const lines = sheet.lines.slice(header.line, options.lines?.last);
  async function* batches(): Batches<Cells> {
    for (let at = 0; at < lines.length; at += BATCH_ROWS) {
      const batch = lines.slice(at, at + BATCH_ROWS);
      for (const line of batch) checkCells(line, names, used);
      yield batch;
    }
  }
  yield* readTable(header, batches(), wanted, options);
}
