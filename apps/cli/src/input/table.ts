import { badLine } from "../errors.js";
import { type Json, type JsonObject, toText } from "../json.js";
import type { Options } from "../options.js";
import { type Cells, type Header, hasNames, isDatum, isFilled, nameOf, namesOf, SAMPLE_LINES } from "./header.js";
import { Margins } from "./margins.js";
import { type Batches, namesLike, quote, quoteAll, type Row, type Wanted } from "./row.js";

const SPREADSHEET_ERROR =
  /^#(?:N\/A|NAME\?|GETTING_DATA|(?:REF|DIV\/0|VALUE|NUM|NULL|SPILL|CALC|BUSY|BLOCKED|CONNECT|FIELD|UNKNOWN|PYTHON|ERROR)!)$/;
const PICK_LINES = "Say which lines are the table, header first, with --lines";

/** A table that is copied from Markdown comes with its fences. The opening one is skipped as a title. */
const endsCodeBlock = ({ cells }: Cells): boolean => cells.length === 1 && cells[0] === "```";

function columnsOf(header: Header, { names }: Wanted, picked: boolean): string[] {
  const columns = namesOf(header);
  while (columns.at(-1) === "") columns.pop();
  const refuse = (cause: string): Error => badLine(header.line, cause);
  const named = columns.filter(Boolean);

  if (header.rival) throw refuse(`the header could be this line or line ${header.rival}. Say which with --lines.`);
  // Years are common as the names of columns, but not as the first.
  const datum = named.find((name, at) => isDatum(name) && (at === 0 || !/^(19|20)\d\d$/.test(name)));
  if (datum && !picked && !(names.length > 0 && hasNames(header, names))) {
    throw refuse(
      `${quote(datum)} looks like data, and a line of column names must come first. If this is one: --lines ${header.line}`,
    );
  }

  const seen = new Set<string>();
  const twice = named.find((name) => seen.size === seen.add(name).size);
  for (const name of names) {
    if (namesLike(name, named).length !== 1) {
      throw refuse(
        `no single column is named ${quote(name)}. The header has ${quoteAll(named)}. For a brace that names no column, write \\{.`,
      );
    }
  }
  if (twice) throw refuse(`two columns are named ${quote(twice)}`);
  return columns;
}

/** Turns the lines under a header into rows, and refuses any that would be misread. */
export async function* readTable(
  header: Header,
  lines: Batches<Cells>,
  wanted: Wanted,
  { lines: range }: Options,
): Batches<Row> {
  const columns = columnsOf(header, wanted, range !== undefined);
  const named = columns.filter(Boolean);
  const used = wanted.wholeRow ? named : wanted.names.flatMap((name) => namesLike(name, named));
  // Copying an object that has the fields already is fast, and keeps a column named __proto__ an ordinary field.
  const blank: JsonObject = Object.fromEntries(named.map((name) => [name, null]));
  const margins = new Margins(columns);
  let count = 0;
  let afterBlank = false;
  let afterFence = false;

  /** A data frame is saved with an index in a first column that has no name. It is not data, and is left out. */
  const isIndex = (at: number, cell: Json): boolean =>
    at === 0 && (wanted.names.length > 0 || /^\d+$/.test(toText(cell)));

  function checkIsData(record: Cells, batch: Cells[]): void {
    const { line } = record;
    if (afterFence) throw badLine(line, `this is after the end of the code block. ${PICK_LINES}.`);
    const footer = margins.footerIn(record, afterBlank);
    if (footer !== undefined) {
      throw badLine(line, `${quote(footer)} looks like a footer, not data. ${PICK_LINES} ${header.line}-${line - 1}`);
    }
    if (count > 0) return;
    const below = batch.filter((other) => other.line > line).slice(0, SAMPLE_LINES);
    if (margins.isUnits(record, below)) {
      throw badLine(line, `this looks like a row of units. Delete it or, if it is data: --lines ${header.line}`);
    }
    if (named.length === 1 && wanted.names.length === 0 && line > header.line + 1) {
      throw badLine(header.line, `${quote(named[0] ?? "")} could be a title or the header. ${PICK_LINES}.`);
    }
  }

  function rowOf(record: Cells, batch: Cells[]): Row {
    const { line, cells } = record;
    if (!range) checkIsData(record, batch);
    count++;
    if (cells.length < columns.length) {
      throw badLine(
        line,
        `the header has ${columns.length} cells and this row has ${cells.length}. Add the missing ones, even if empty, or leave it out with --lines.`,
      );
    }
    const value = { ...blank };
    for (let at = 0; at < cells.length; at++) {
      const name = columns[at];
      if (name) value[name] = cells[at] ?? null;
      else if (isFilled(cells[at]) && !isIndex(at, cells[at] ?? null)) {
        throw badLine(
          line,
          `cell ${at + 1} has no name in the header on line ${header.line}. Name the column, quote a cell that holds the delimiter, or set --delimiter or --lines.`,
        );
      }
    }
    for (const name of used) {
      const cell = value[name];
      if (typeof cell === "string" && cell[0] === "#" && SPREADSHEET_ERROR.test(cell)) {
        throw badLine(line, `column ${quote(name)} holds the spreadsheet error ${cell}`);
      }
    }
    return { line, value, columns: named };
  }

  // With a single cell, it could not be a row of this table.
  const isCommentLine = ({ cells }: Cells): boolean =>
    cells.length === 1 && columns.length > 1 && /^#(?:\s|$)/.test(toText(cells[0] ?? null));
  // Files that were joined end to end have a header each.
  const repeatsHeader = ({ cells }: Cells): boolean =>
    named.length > 1 && columns.every((name, at) => nameOf(cells[at] ?? null) === name);

  const last = range?.last ?? Infinity;
  for await (const batch of lines) {
    const rows: Row[] = [];
    for (const record of batch) {
      if (record.line <= header.line || record.line > last) continue;
      if (isCommentLine(record)) continue;
      const isFence = !range && endsCodeBlock(record);
      afterFence ||= isFence;
      const isBlank = isFence || !record.cells.some(isFilled);
      if (!isBlank && !repeatsHeader(record)) rows.push(rowOf(record, batch));
      afterBlank = isBlank;
    }
    yield rows;
    if ((batch.at(-1)?.line ?? 0) >= last) return;
  }
}
