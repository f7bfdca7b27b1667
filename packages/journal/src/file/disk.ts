import { readSync, writeSync } from "node:fs";

export interface Line {
  text: string;
  /** Where it starts, and where the next one does. */
  offset: number;
  end: number;
}

/** Fills `buffer` from an open file, and returns the part that there were bytes for. */
export function readAt(fd: number, position: number, buffer: Buffer): Buffer {
  return buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, position));
}

/** Writes all of `bytes` or throws. One write may take only a part, as when the disk is nearly full. */
export function writeAt(fd: number, position: number, bytes: Buffer): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(fd, bytes, done, bytes.length - done, position + done);
}

const WINDOW_BYTES = 32_768;

/** Reads the line at an offset, or nothing if it has no line end. Lines that lie close together share a read. */
export function lineReader(fdNow: () => number): (offset: number) => Line | undefined {
  const reused = Buffer.allocUnsafe(WINDOW_BYTES);
  let start = 0;
  let window: Buffer = Buffer.alloc(0);
  const endOf = (offset: number): number => (offset < start ? -1 : window.indexOf(10, offset - start));
  return (offset) => {
    let at = endOf(offset);
    for (let size = WINDOW_BYTES; at < 0; size *= 4) {
      // Results are stored as they finish, so the next one wanted may lie a little way back.
      start = Math.max(0, offset - WINDOW_BYTES / 4);
      window = readAt(fdNow(), start, size === WINDOW_BYTES ? reused : Buffer.allocUnsafe(size));
      at = endOf(offset);
      if (at < 0 && window.length < size) return undefined;
    }
    return { text: window.toString("utf8", offset - start, at), offset, end: start + at + 1 };
  };
}
