import type { Plan } from "../job/plan.js";
import type { Flight } from "../job/recorder.js";
import type { Task } from "../job/task.js";
import { isKeyOf } from "./keys.js";

/** How far to look for the rest of a batch that an earlier run left unknown. */
const MAX_GROUP_ROWS = 100_000;

export interface Batch {
  rows: Flight[];
  /** The key under which an earlier run sent exactly these rows. */
  key?: string;
}

/** Consecutive rows, which are delivered together. */
export interface Group {
  /** Every row, including those in no batch, which `--verify` is to look up first. */
  rows: Flight[];
  batches: Batch[];
  /** Rows that may have been applied, in a batch that can no longer be made as it was. */
  strays: Flight[];
}

/** A row that may have been applied can be sent again only under its key, unless a lookup is to settle it. */
const boundKeyOf = (row: Flight | undefined): string | undefined =>
  row?.step !== "verify" && row?.before?.state === "unknown" ? row.before.key : undefined;

/** Gathers rows into groups. A group is one new batch, unless it holds rows that must go as they went before. */
class Grouper {
  #group: Group = { rows: [], batches: [], strays: [] };
  /** The new batch that is being filled. */
  #filling: Batch | undefined;
  /** By key, the rows found so far of each earlier batch that is not yet whole. */
  readonly #partial = new Map<string, Flight[]>();

  constructor(readonly size: number) {}

  /** Returns the group that `row` does not belong to, if it is the first of the next. */
  add(row: Flight): Group | undefined {
    const key = boundKeyOf(row);
    const { rows } = this.#group;
    const mayEnd = key === undefined || key !== boundKeyOf(rows.at(-1));
    if (mayEnd) this.#checkLast();
    const isFull = rows.length >= (this.#partial.size > 0 ? MAX_GROUP_ROWS : this.size);
    const full = mayEnd && isFull ? this.end() : undefined;

    this.#group.rows.push(row);
    if (row.step === "verify") return full;
    if (key !== undefined) {
      if (!this.#partial.get(key)?.push(row)) this.#partial.set(key, [row]);
    } else if (this.#filling && this.#filling.rows.length < this.size) this.#filling.rows.push(row);
    else {
      this.#filling = { rows: [row] };
      this.#group.batches.push(this.#filling);
    }
    return full;
  }

  /** Returns the rows so far, if there are any. */
  end(): Group | undefined {
    this.#checkLast();
    const group = { ...this.#group, strays: [...this.#partial.values()].flat() };
    this.#group = { rows: [], batches: [], strays: [] };
    this.#filling = undefined;
    this.#partial.clear();
    return group.rows.length > 0 ? group : undefined;
  }

  /** Makes a batch of the last row's key, if all of its rows have been found. */
  #checkLast(): void {
    const key = boundKeyOf(this.#group.rows.at(-1));
    const rows = key === undefined ? undefined : this.#partial.get(key);
    if (key === undefined || !rows || !isKeyOf(key, rows)) return;
    this.#partial.delete(key);
    this.#group.batches.push({ rows, key });
  }
}

/** A pipe may pause for long, so the rows that it has given leave once it has been quiet for this long. */
const QUIET_PIPE_MS = 1000;

export async function* groupsOf(
  tasks: Plan["toSend"],
  size: number,
  prepare: (task: Task) => Flight,
): AsyncGenerator<Group> {
  const grouper = new Grouper(size);
  if (Symbol.iterator in tasks) {
    for (const task of tasks) {
      const full = grouper.add(prepare(task));
      if (full) yield full;
    }
  } else {
    const source = tasks[Symbol.asyncIterator]();
    for (;;) {
      const reading = source.next();
      const isQuiet = await takesLonger(reading, QUIET_PIPE_MS);
      const partial = isQuiet && grouper.end();
      if (partial) yield partial;
      const { done, value } = await reading;
      if (done) break;
      const full = grouper.add(prepare(value));
      if (full) yield full;
    }
  }
  const last = grouper.end();
  if (last) yield last;
}

function takesLonger(work: Promise<unknown>, limitMs: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, limitMs, true);
    const onEnd = (): void => {
      clearTimeout(timer);
      resolve(false);
    };
    work.then(onEnd, onEnd);
  });
}
