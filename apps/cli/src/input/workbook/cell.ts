import { Digits, type Json } from "../../json.js";
import type { Book } from "./book.js";
import { decodeEscapes } from "./xml.js";

/** A cell as a sheet stores it. */
export interface StoredCell {
  /** `s` for a shared string, `str` or `inlineStr` for other text, `b`oolean, `e`rror, ISO `d`ate or `n`umber. */
  type: string;
  style: number;
  hasFormula: boolean;
  value: string;
}

// These stand in place of a value that cannot be trusted.
const UNCALCULATED = "\0a formula with no result";
const EARLY_DATE = "\0an early date";

const DAY_MS = 86_400_000;
/** Spreadsheets disagree on the dates before March 1900, and a duration of some days is stored as one of them. */
const FIRST_SURE_DAY = 61;
/** A time is stored as a fraction of a day, so its last digits are noise. */
const TIME_STEP_MS = 10;
/** A spreadsheet shows this many digits of a number, and stores noise after them. */
const SHOWN_DIGITS = 15;

/** A cell has no time zone, so none is added. A time alone falls on `dayZero`. */
function dateText(epochMs: number, { dayZero }: Book): string {
  const time = Math.round(Math.floor(epochMs) / TIME_STEP_MS) * TIME_STEP_MS;
  const days = (time - dayZero) / DAY_MS;
  if (days >= 1 && days < FIRST_SURE_DAY) return EARLY_DATE;
  const iso = new Date(time).toISOString().replace(/(\.000)?Z$/, "");
  return days >= 0 && days < 1 ? iso.slice(11) : iso.replace(/T00:00:00$/, "");
}

function isoDateText(iso: string, book: Book): string {
  const isTimeAlone = /^\d\d:/.test(iso);
  // With no zone, `Date.parse` would take it for local time.
  return isTimeAlone ? iso : dateText(Date.parse(/T[\d:.]+$/.test(iso) ? `${iso}Z` : iso), book);
}

function numberOf({ value, style }: StoredCell, book: Book): Json {
  const number = Number(value);
  if (!Number.isFinite(number)) throw new Error("a number is malformed");
  if (book.dateStyles[style]) return dateText(book.dayZero + number * DAY_MS, book);
  // A long whole number is kept as it was stored.
  return /^-?[1-9]\d{15,}$/.test(value) ? new Digits(value) : Number(number.toPrecision(SHOWN_DIGITS));
}

function lacksResult({ hasFormula, type, value }: StoredCell, { needsRecalculation }: Book): boolean {
  if (!hasFormula) return false;
  // A formula that has been calculated may well come to 0, or to empty text.
  return needsRecalculation ? value === "" || value === "0" : value === "" && type !== "str";
}

/** A cell's value, or `null` if it is empty. An error, such as `#N/A`, is its text. It throws if the cell is malformed. */
export function valueOfCell(cell: StoredCell, book: Book): Json {
  const { type, value } = cell;
  if (lacksResult(cell, book)) return UNCALCULATED;
  if (value === "") return null;
  if (type === "n") return numberOf(cell, book);
  if (type === "b") return value === "1" || value === "true";
  if (type === "d") return isoDateText(value, book);
  const text = type === "s" ? book.sharedStrings[Number(value)] : type === "str" ? decodeEscapes(value) : value;
  if (text === undefined) throw new Error("a cell's text is missing");
  return text.trim() || null;
}

/** Says why a cell's value may not be what its author sees, or returns nothing if it can be trusted. */
export function doubtAbout(value: Json): string | undefined {
  if (value === UNCALCULATED) return "a formula with no saved result. Open the workbook in a spreadsheet and save it.";
  if (value === EARLY_DATE) return "a duration of a day or more, or a date too early to trust. Enter it as text.";
  if (typeof value !== "number" || Math.abs(value) < 10 ** SHOWN_DIGITS) return undefined;
  return "a number of over 15 digits, which a spreadsheet rounds. Format the column as text and enter it again.";
}
