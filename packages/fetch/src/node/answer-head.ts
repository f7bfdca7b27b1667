// The head of an answer: its status line and its fields. undici's parser refuses heads that curl and browsers read, and
// has no lenient mode, so such a head is rewritten before the parser sees it.

/** A head in the form that the parser takes. */
export interface Head {
  /** One character for each byte. */
  readonly text: string;
  /** A chunked body follows. */
  readonly chunked: boolean;
}

type Field = [name: string, value: string];

const TOKEN = "[\\w!#$%&'*+.^`|~-]+";
const VALUE = "[\\t -~\\x80-\\xff]*";
const OTHER_FIELDS = `(?:(?!content-length:|transfer-encoding:)${TOKEN}:${VALUE}\r\n)*`;
const FRAMING_FIELD = "(?:content-length: \\d+|(transfer-encoding: chunked))\r\n";
/** A final head with at most one field about its body's length, as nearly all are. */
const USUAL_HEAD = /* @__PURE__ */ new RegExp(
  `^HTTP/1\\.[01] [2-5]\\d\\d ${VALUE}\r\n${OTHER_FIELDS}(?:${FRAMING_FIELD}${OTHER_FIELDS})?\r\n`,
  "i",
);
const FIELD_NAME = /* @__PURE__ */ new RegExp(`^${TOKEN}$`);
const STATUS_LINE = /^HTTP\/(1\.0|\d(?:\.\d)?)[ \t]+(\d{3})(?!\d)[ \t]*(.*)$/is;
/** All but NUL, for which curl and browsers refuse an answer too. */
const CONTROL_CHARACTERS = /[^\0\t -~\x80-\xff]/g;

/** The head that `text` starts with, if that is whole and is known to need no mending. */
export function usualHead(text: string): Head | undefined {
  const match = text.startsWith("HTTP") && USUAL_HEAD.exec(text);
  return match ? { text: match[0], chunked: match[1] !== undefined } : undefined;
}

/** Whether `line` can be a head's line number `index`. One with no colon is more likely the start of a body. */
export const fitsHead = (line: string, index: number): boolean => (index ? /^[ \t]|:/ : STATUS_LINE).test(line);

/**
 * Rewrites a head, given as lines without their ends. An informational head gives nothing, since undici takes a 100 for a
 * broken answer. What is ambiguous, such as two different lengths, is left in for the parser to refuse.
 */
export function mendHead(lines: readonly string[]): Head | undefined {
  const [statusLine = "", ...fieldLines] = lines.map((line) => line.replace(CONTROL_CHARACTERS, " "));
  const [, version, status = "", reason] = STATUS_LINE.exec(statusLine) ?? [];
  if (status.startsWith("1") && status !== "101") return;
  const { fields, chunked } = settleFraming(readFields(fieldLines));
  const mended = [
    `HTTP/${version === "1.0" ? version : "1.1"} ${status} ${reason}`,
    ...fields.map(([name, value]) => `${name}: ${value}`),
  ];
  return { text: `${mended.join("\r\n")}\r\n\r\n`, chunked };
}

/** Joins folded lines, trims names, and drops a line that has no valid name, as browsers do. */
function readFields(lines: readonly string[]): Field[] {
  const fields: Field[] = [];
  for (const line of lines) {
    const previous = fields.at(-1);
    const colon = line.indexOf(":");
    if (previous && /^[ \t]/.test(line)) previous[1] += ` ${trim(line)}`;
    else if (colon > 0) fields.push([trim(line.slice(0, colon)), trim(line.slice(colon + 1))]);
  }
  return fields.filter(([name]) => FIELD_NAME.test(name));
}

/** `String.trim` would also take the byte 0xA0, which can end a character of UTF-8. */
const trim = (text: string): string => /[^ \t](?:.*[^ \t])?/.exec(text)?.[0] ?? "";

/** Leaves one statement of where the body ends, by the rules of RFC 9112, section 6.3. */
function settleFraming(fields: readonly Field[]): { fields: Field[]; chunked: boolean } {
  const without = (...names: string[]): Field[] => fields.filter(([name]) => !names.includes(name.toLowerCase()));
  const listOf = (wanted: string): string[] =>
    fields.flatMap(([name, value]) => (name.toLowerCase() === wanted ? value.toLowerCase().split(",").map(trim) : []));
  const codings = listOf("transfer-encoding").filter((coding) => coding !== "identity");
  const lengths = new Set(listOf("content-length").map((length) => length.replace(/^\+?0*(?=\d)/, "")));
  const chunked = codings.at(-1) === "chunked";
  if (chunked && lengths.size) {
    // The server may think that the body ends elsewhere, so nothing more is read from this connection.
    return { fields: [...without("content-length", "connection"), ["connection", "close"]], chunked };
  }
  const others = codings.length ? without("content-length") : without("content-length", "transfer-encoding");
  return { fields: [...others, ...[...lengths].map((length): Field => ["content-length", length])], chunked };
}
