import { isJson, type Json, toText } from "../json.js";
import { type Cells, isDatum, isFilled, widthOf } from "./header.js";

const TOTAL = /^(?:grand |sub-?)?(?:totals?|totale?|totaal|sum|summe|gesamt):?$/i;
const NOTE_OPENING = /^(?:(?:foot)?notes?|sources?|n\.?b\.?)\s?\d*:|^[*†‡©#]+\s*\S+\s/i;
const SENTENCE = /^(?:\S+\s+){3,}\S*\p{Ll}{4}\.$/u;

/** No value is written like this: `(pH)`, `[kg]`, `°C`, `mg/L`. */
const MARKED_UNIT = /^(?:\(.+\)|\[.+\]|%|°[CF]?|[µμmk]?g\/[mk]?[lLg]|m\/s|km\/h)$/u;
/** These are also ordinary values, such as a size or a currency. */
const BARE_UNIT = /^(?:\p{Sc}|-|[kmc]?[gm]|m?[sl]|USD|EUR|GBP)$/u;

const isMarkedUnit = (text: string): boolean => MARKED_UNIT.test(text) && !isJson(text);

/** Recognises the lines around a table's data that people add for other people: units, totals and notes. */
export class Margins {
  readonly #columns: string[];
  readonly #keyColumn: number;
  readonly #width: number;
  #rows = 0;
  /** Whether the first column has so far held only numbers, dates and addresses. */
  #keysAreData = true;
  /** Whether it has so far held only those, or codes such as `A1`. */
  #keysAreCodes = true;
  /** Whether it has so far held only single words. */
  #keysAreWords = true;

  /** `columns` has an empty name for each column that the header leaves blank. */
  constructor(columns: string[]) {
    this.#columns = columns;
    this.#keyColumn = columns.findIndex(Boolean);
    this.#width = columns.filter(Boolean).length;
  }

  /** Whether the first line under the header gives the columns' units. */
  isUnits({ cells }: Cells): boolean {
    const filled = cells.filter(isFilled).map(toText);
    if (!filled.every((text) => isMarkedUnit(text) || BARE_UNIT.test(text))) return false;
    return !isFilled(cells[this.#keyColumn]) || (filled.length > 1 && filled.some(isMarkedUnit));
  }

  /** Call it for each line in turn. Returns the text that shows the line to be a total or a note, if it is one. */
  footerIn(record: Cells, afterBlank: boolean): string | undefined {
    const key = record.cells[this.#keyColumn] ?? null;
    const label = isFilled(key) ? key : record.cells.find(isFilled);
    if (typeof label === "string") {
      if (this.#isTotal(label, record) || this.#isNote(key, record, afterBlank)) return label;
    }
    this.#rows++;
    this.#keysAreData &&= isDatum(key);
    this.#keysAreCodes &&= isDatum(key) || /^\S*\d\S*$/.test(toText(key));
    this.#keysAreWords &&= !/\s/.test(toText(key));
    return undefined;
  }

  #isTotal(label: string, { cells }: Cells): boolean {
    if (!TOTAL.test(label)) return false;
    const hasGaps = this.#columns.some((name, at) => name && !isFilled(cells[at]));
    return hasGaps || (this.#rows > 0 && this.#keysAreData);
  }

  /** A note is a phrase alone in the first column. So is a row with only a name, and the rows above tell them apart. */
  #isNote(key: Json, record: Cells, afterBlank: boolean): boolean {
    if (typeof key !== "string" || this.#rows === 0 || this.#width < 2) return false;
    if (!/\s/.test(key) || widthOf(record) > 1 || isDatum(key)) return false;
    const isSetApart = afterBlank && this.#width > 2;
    const breaksPattern = (this.#keysAreCodes && !/^\S*\d/.test(key)) || (this.#keysAreWords && SENTENCE.test(key));
    return isSetApart || breaksPattern || NOTE_OPENING.test(key);
  }
}
