import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding.js";
import { badLine } from "../errors.js";

export const LINE_END = /\r\n?|\n/;

/** Turns each CRLF and each lone CR into LF. */
export const withLf = (text: string): string => text.replace(/\r\n?/g, "\n");

export function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  for (let at = text.indexOf("\r"); at >= 0; at = text.indexOf("\r", at + 1)) if (text[at + 1] !== "\n") count++;
  return count;
}

/** Decodes the input, and stops at the first character that is not text. No chunk ends in the middle of a CRLF. */
export async function* decode(head: Buffer, bytes: AsyncIterable<Buffer>, given = "utf-8"): AsyncGenerator<string> {
  const decoder = new TextDecoder(getBOMEncoding(head) ?? given);
  let line = 1;

  function checked(text: string): string {
    const at = text.search(/[\0\uFFFD]/);
    line += countLineEnds(at < 0 ? text : text.slice(0, at));
    if (at < 0) return text;
    throw badLine(
      line,
      text[at] === "\0"
        ? "there is a NUL character. Remove it or, if the file is UTF-16, pass --encoding utf-16le."
        : `the text is not ${decoder.encoding}, or was garbled (\uFFFD) before it was saved. Name its encoding, such as --encoding windows-1252.`,
    );
  }

  let heldCr = "";
  for await (const chunk of bytes) {
    const text = heldCr + decoder.decode(chunk, { stream: true });
    heldCr = text.endsWith("\r") ? "\r" : "";
    yield checked(heldCr ? text.slice(0, -1) : text);
  }
  yield checked(heldCr + decoder.decode());
}
