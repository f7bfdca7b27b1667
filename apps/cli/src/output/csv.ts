import { type Json, toText } from "../json.js";

/** Text that a spreadsheet would run as a formula. A signed number is not one. */
const FORMULA = /^(?![+-](?:\d+|\d*\.\d+)(?:[eE][+-]?\d+)?$)(?:\s*[=+\-@＝＋－＠]|[\t\r])/;
/** A spreadsheet that is set to split on semicolons or tabs would start a formula here, whatever the quotes say. */
const FORMULA_AFTER_SPLIT = /(?<=[;\t\r\n])(?=[ "]*[=@]|[ "]*[+-][^\n;]{0,200}[(|!])/g;

/** An apostrophe makes a spreadsheet read a formula as text. */
function cell(value: Json): string {
  const text = toText(value);
  const inert = (FORMULA.test(text) ? `'${text}` : text).replace(FORMULA_AFTER_SPLIT, "'");
  return /[",;\t\r\n]|^ | $/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

export const csvLine = (cells: Json[], delimiter: string): string => `${cells.map(cell).join(delimiter)}\r\n`;
