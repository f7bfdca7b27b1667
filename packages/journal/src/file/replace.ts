import { closeSync, fdatasyncSync, fsyncSync, openSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../errors.js";
import { readAt, writeAt } from "./disk.js";

const COPY_BYTES = 2 ** 20;

/** A journal holds responses, so only its owner may read it. */
export const OWNER_ONLY = 0o600;

/** A new file survives a power cut only once its folder is synced. Windows and some network disks do not allow it. */
export function syncFolder(path: string): void {
  try {
    const folder = openSync(dirname(path), "r");
    fsyncSync(folder);
    closeSync(folder);
  } catch (error) {
    if (!/^E(ACCES|PERM|INVAL|ISDIR|NOTSUP)$/.test(codeOf(error) ?? "")) throw error;
  }
}

/** Puts `head`, and then the open file `source` from offset `from`, at `path` in one step. Returns the new file, open. */
export function replaceFile(path: string, head: string, source: number, from: number): number {
  const draft = `${path}.new`;
  const fd = openSync(draft, "w+", OWNER_ONLY);
  try {
    const buffer = Buffer.allocUnsafe(COPY_BYTES);
    const start = Buffer.from(head);
    writeAt(fd, 0, start);
    for (let copied = 0; ; ) {
      const bytes = readAt(source, from + copied, buffer);
      if (bytes.length === 0) break;
      writeAt(fd, start.length + copied, bytes);
      copied += bytes.length;
    }
    fdatasyncSync(fd);
    renameSync(draft, path);
    syncFolder(path);
    return fd;
  } catch (error) {
    closeSync(fd);
    rmSync(draft, { force: true });
    throw error;
  }
}
