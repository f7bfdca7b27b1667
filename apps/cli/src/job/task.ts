import type { Item } from "../request/build.js";

/**
 * What this run does with a row.
 *
 * - `send`; `resend`, which the user has found not to be applied; `verify`, and send it if it is absent.
 * - `keep` its earlier result; `mark` it as applied; `superseded`: leave it, since it would undo a later row's write.
 */
export type Step = "send" | "resend" | "verify" | "keep" | "mark" | "superseded";

export const isDue = ({ step }: Standing): boolean => step === "send" || step === "resend" || step === "verify";

export const KEY_HEADER = "idempotency-key";

export const hasKey = ({ headers }: Item): boolean => headers?.[KEY_HEADER] !== undefined;

/** Where a row stands with the journal. */
export interface Standing {
  row?: string;
  idDigest?: string;
  /** The offset of its last record. */
  earlier?: number;
  step: Step;
}

export interface Task extends Item, Standing {
  index: number;
}

/** A list is stored several times faster than an object, and a row that is its own body is stored once. */
export function pack(item: Item, { row, idDigest, earlier, step }: Standing) {
  const { url, method, headers, body, repeatable, label, input, secrets, files, cells, lookup } = item;
  const shown = input === body ? undefined : input;
  return [
    url,
    method,
    headers,
    body,
    repeatable,
    label,
    shown,
    secrets,
    row,
    idDigest,
    earlier,
    step,
    files,
    cells,
    lookup,
  ] as const;
}

export type Packed = ReturnType<typeof pack>;

export function unpack(packed: Packed, index: number): Task {
  const [
    url,
    method,
    headers,
    body,
    repeatable,
    label,
    shown,
    secrets,
    row,
    idDigest,
    earlier,
    step,
    files,
    cells,
    lookup,
  ] = packed;
  const input = shown ?? body ?? "";
  return {
    index,
    url,
    method,
    headers,
    body,
    repeatable,
    label,
    input,
    secrets,
    row,
    idDigest,
    earlier,
    step,
    files,
    cells,
    lookup,
  };
}
