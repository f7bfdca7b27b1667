import { isObject, type Json, parse, toText } from "../json.js";
import { replaceWord } from "./words.js";

/** A word that has a digit in it, or that is an address or a path, is likely to differ from row to row. */
const VARYING_WORD = /\d|\w[@./:]+\w/;

/** Shorter values turn up inside ordinary words. */
const SHORTEST_VALUE = 3;
const MOST_VALUES = 200;

function leavesOf(value: Json): string[] {
  if (Array.isArray(value)) return value.flatMap(leavesOf);
  return isObject(value) ? Object.values(value).flatMap(leavesOf) : [toText(value)];
}

/**
 * Reduces an error to its cause, so that errors which differ only in what they quote are counted together. It blanks
 * out the row's own values, and ids, numbers and addresses. `input` is the row as JSON.
 */
export function causeOf(error: string, status: number | undefined, input: string): string {
  const quoted = leavesOf(parse(input))
    .slice(0, MOST_VALUES)
    .filter((value) => value.length >= SHORTEST_VALUE && error.includes(value))
    .sort((a, b) => b.length - a.length);
  const words = quoted.reduce((text, value) => replaceWord(text, value, "0"), error).split(/[\s,"']+/);
  // A code such as `E1001` differs by cause and not by row, but nothing tells it from an id.
  return `${status} ${words.map((word) => (VARYING_WORD.test(word) ? "#" : word)).join(" ")}`;
}
