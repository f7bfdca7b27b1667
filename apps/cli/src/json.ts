/** A number that a double would respell, such as `12.50` or a 20-digit id, kept as it was written. */
export class Digits {
  constructor(readonly text: string) {}
}

export type Json = string | number | Digits | boolean | null | Json[] | JsonObject;
export type JsonObject = { [name: string]: Json };

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Digits);

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Replaces each number in valid JSON. A pattern that matched whole strings would overflow the stack on a long one. */
function replaceNumbers(text: string, replace: (digits: string) => string): string {
  let inString = false;
  return text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    return inString || token === '"' ? token : replace(token);
  });
}

/** `JSON.parse`, with every number intact. Node 20 does not show a reviver the source text. */
export function parse(text: string): Json {
  const plain: Json = JSON.parse(text);
  if (!/\d{16}|\d[.eE]|-0/.test(text)) return plain;
  const numbers: Digits[] = [];
  const numbered = replaceNumbers(text, (digits) => String(numbers.push(new Digits(digits)) - 1));
  if (numbers.every(({ text }) => String(Number(text)) === text)) return plain;
  return JSON.parse(numbered, (_, value) => (typeof value === "number" ? numbers[value] : value));
}

const isFlat = (value: object): boolean => Object.values(value).every((item) => typeof item !== "object" || !item);

/** Most text needs no escape, and testing for that is quicker than calling `JSON.stringify`. */
const quoted = (text: string): string => (/["\\\p{Cc}\p{Cs}]/u.test(text) ? JSON.stringify(text) : `"${text}"`);

interface Field {
  name: string;
  /** The JSON between the last value and this one. */
  before: string;
}

const fieldOf = (name: string, at: number): Field => ({ name, before: `${at > 0 ? "," : ""}${quoted(name)}:` });

let last: { names: string[]; fields: Field[] } = { names: [], fields: [] };

/** The last result is cached, since rows mostly have the same fields. */
function sortedFields(names: string[]): Field[] {
  if (names.length !== last.names.length || names.some((name, at) => name !== last.names[at])) {
    last = { names, fields: names.toSorted().map(fieldOf) };
  }
  return last.fields;
}

/** `JSON.stringify`, with every number intact. With `sorted`, the order of fields makes no difference. */
export function stringify(value: Json, sorted = false): string {
  if (typeof value === "string") return quoted(value);
  if (value instanceof Digits) return value.text;
  if (typeof value !== "object" || value === null || (!sorted && isFlat(value))) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map((item) => stringify(item, sorted))}]`;
  let text = "{";
  const names = Object.keys(value);
  for (const { name, before } of sorted ? sortedFields(names) : names.map(fieldOf)) {
    text += before + stringify(value[name] as Json, sorted);
  }
  return `${text}}`;
}

/** A value as it reads in a URL, a header or a cell. */
export const toText = (value: Json): string =>
  typeof value === "string" ? value : value === null ? "" : stringify(value);
