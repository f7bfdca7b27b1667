import { isJson, type Json, toText } from "../json.js";
import { type Cells, isDatum, isFilled, isName, widthOf } from "./header.js";

const TOTAL = /^(?:grand |sub-?)?(?:totals?|totale?|totaal|sum|summe|gesamt):?$/i;
/** These are also ordinary labels, so they count only under a column of numbers or codes. */
const STATISTIC = /^(?:totals?|sum|average|avg|mean|median|count)(?:$|[ :])/i;
const NOTE_OPENING = /^(?:(?:foot)?notes?|sources?|n\.?b\.?)\s?\d*:|^[*†‡©#¹²³]+\s*\S+\s|^[([]?\w[)\]]\s/i;
/** A phrase with this many words in lower case is prose, and not a name. */
const PROSE_WORDS = 4;
const SENTENCE = /^(?:\S+\s+){3,}\S*\p{Ll}{4}\.$/u;

/** No value is written like this: `(pH)`, `[kg]`, `°C`, `mg/L`. */
const MARKED_UNIT = /^(?:\(.+\)|\[.+\]|%|°[CF]?|[µμmk]?g\/[mk]?[lLg]|m\/s|km\/h)$/u;
/** These are also ordinary values, such as a size or a currency. */
const BARE_UNIT = /^(?:\p{Sc}|-|[kmc]?[gm]|m?[sl]|USD|EUR|GBP)$/u;

const isNumeric = (cell: Json | undefined): boolean => isDatum(cell) && /\d/.test(toText(cell ?? null));
const wordsIn = (text: string): string[] => text.split(" ");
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
  /** The most words that it has held. */
  #mostKeyWords = 0;
  /** Whether every row so far has had a first cell and at least one more. */
  #rowsAreFull = true;

  /** `columns` has an empty name for each column that the header leaves blank. */
  constructor(columns: string[]) {
    this.#columns = columns;
    this.#keyColumn = columns.findIndex(Boolean);
    this.#width = columns.filter(Boolean).length;
  }

  /** Whether the first line under the header gives the columns' units. */
  isUnits(first: Cells, below: Cells[]): boolean {
    return this.#hasKnownUnits(first) || this.#labelsNumbers(first, below);
  }

  #hasKnownUnits({ cells }: Cells): boolean {
    const filled = cells.filter(isFilled).map(toText);
    if (!filled.every((text) => isMarkedUnit(text) || BARE_UNIT.test(text))) return false;
    return !isFilled(cells[this.#keyColumn]) || (filled.length > 1 && filled.some(isMarkedUnit));
  }

  /** Any unit at all shows as text over a column of numbers. One such cell may be a typo, if the row has a key. */
  #labelsNumbers({ cells }: Cells, below: Cells[]): boolean {
    const key = cells[this.#keyColumn] ?? null;
    if (cells.some(isNumeric) || /\d/.test(toText(key))) return false;
    const labels = cells.filter((cell, at) => {
      const column = below.map((line) => line.cells[at]).filter(isFilled);
      return isFilled(cell) && isName(cell) && column.length > 0 && column.every(isNumeric);
    });
    return new Set(labels).size >= (/\p{L}/u.test(toText(key)) ? 2 : 1);
  }

  /** Call it for each line in turn. Returns the text that shows the line to be a total or a note, if it is one. */
  footerIn(record: Cells, afterBlank: boolean): string | undefined {
    const key = record.cells[this.#keyColumn] ?? null;
    const label = isFilled(key) ? key : record.cells.find(isFilled);
    if (typeof label === "string") {
      if (this.#isTotal(label, record) || this.#isNote(label, record, afterBlank)) return label;
    }
    this.#rows++;
    this.#keysAreData &&= isDatum(key);
    this.#keysAreCodes &&= isDatum(key) || /^\S*\d\S*$/.test(toText(key));
    this.#mostKeyWords = Math.max(this.#mostKeyWords, wordsIn(toText(key)).length);
    this.#rowsAreFull &&= isFilled(key) && record.cells.findLastIndex(isFilled) > this.#keyColumn;
    return undefined;
  }

  #isTotal(label: string, { cells }: Cells): boolean {
    const followsCodes = this.#rows > 0 && this.#keysAreCodes && label === cells[this.#keyColumn];
    if (!TOTAL.test(label) && !(followsCodes && STATISTIC.test(label))) return false;
    const hasGaps = this.#columns.some((name, at) => name && !isFilled(cells[at]));
    return hasGaps || (this.#rows > 0 && this.#keysAreData);
  }

  /** A note is a phrase alone on its line. So is a row with only a name, and the rows above tell them apart. */
  #isNote(phrase: string, record: Cells, afterBlank: boolean): boolean {
    if (this.#rows === 0 || this.#width < 2 || !/\s/.test(phrase) || widthOf(record) > 1 || isDatum(phrase))
      return false;
    const words = wordsIn(phrase);
    const isProse = SENTENCE.test(phrase) || words.filter((word) => /^\p{Ll}/u.test(word)).length >= PROSE_WORDS;
    if (phrase !== record.cells[this.#keyColumn]) return this.#rowsAreFull && (isProse || NOTE_OPENING.test(phrase));
    const isSetApart = afterBlank && this.#width > 2;
    const isNoKey = this.#keysAreData || (this.#keysAreCodes && !/^\S*\d/.test(phrase));
    const isMuchLonger = words.length > 2 * this.#mostKeyWords && (this.#rowsAreFull || this.#mostKeyWords === 1);
    return isSetApart || isNoKey || (isProse && isMuchLonger) || NOTE_OPENING.test(phrase);
  }
}
