import { existsSync, fstatSync } from "node:fs";
import { dirname, relative } from "node:path";
import { Refusal } from "../errors.js";
import { readRows } from "../input/read.js";
import type { Row } from "../input/row.js";
import type { History } from "../journal/history.js";
import { digest } from "../journal/records.js";
import type { Options } from "../options.js";
import { columnsOf } from "../output/columns.js";
import { isTable } from "../output/format.js";
import { type Builder, type Built, type Item, isWrite } from "../request/build.js";
import { maskTemplate } from "../secrets.js";
import { type Counts, noCounts } from "../states.js";
import { Matcher } from "./matcher.js";
import { Spool } from "./spool.js";
import { pack, type Task, unpack } from "./task.js";

export interface Plan {
  /** Any row, by rising index. Rows that stream have no gaps between them to look up. */
  taskAt?(index: number): Task;
  toSend: Iterable<Task> | AsyncIterable<Task>;
  /** The index of the first row to send, or else the total. */
  firstDue: number;
  /** Not known when they stream. */
  total?: number;
  /** Rows whose earlier result stands. */
  done: Counts;
  /** The bytes in an average request. */
  meanSize?: number;
  /** The headers of every row, if they are the same for all. */
  headers?: Item["headers"];
  /** For a table as output. */
  columns: string[];
  /** The journal holds only reads that are of no more use, and starts over. */
  afresh?: boolean;
  /** Earlier results whose rows have left the input. */
  dropped?: number;
}

/** Tells one job from another. Headers and pacing are left out: changing those is how a job gets fixed. */
export function commandOf({ input, output = "", sheet, request, url = "", id }: Options): string {
  const file = input === "-" ? input : relative(dirname(output), input).replaceAll("\\", "/");
  return digest(JSON.stringify([file, sheet ?? null, request?.toUpperCase() ?? null, maskTemplate(url), id ?? null]));
}

function isAnotherJob({ history, options, found }: Matcher): boolean {
  const sameCommand = history.command === commandOf(options) && (options.input !== "-" || found > 0);
  return history.kept > 0 && !sameCommand && found * 2 <= history.kept;
}

function checkEdits(matcher: Matcher, due: Iterable<Task>): void {
  const { history, options, found, nameless, edited, firstEdited } = matcher;
  if (options.sendEdited) return;
  if (edited > 0) {
    throw new Refusal(
      `${edited === 1 ? "a row has" : `${edited} rows have`} changed since being written (${firstEdited}), so nothing was sent. Undo the change, or pass --send-edited to write again.`,
    );
  }
  // Saving in a spreadsheet can respell every date. That must not pass for a file of new rows.
  if (history.hasWrites && nameless > 0 && found * 2 < history.kept) {
    throw new Refusal(
      `most rows that were written are no longer in the input as they were, so its ${nameless} new ones may be edits of them. Nothing was sent. Pass --send-edited to send them.`,
    );
  }
  const respelled = matcher.findRespelled(due);
  if (respelled) {
    throw new Refusal(
      `the id ${respelled.label} looks like one that was written under another spelling, as when a spreadsheet turns 007 into 7. Nothing was sent. Restore the ids, or pass --send-edited to send these as new rows.`,
    );
  }
}

/** A dry run shows the request in place of the row. */
const itemOf = ({ item, preview }: Built, { dryRun }: Options): Item => (dryRun ? { ...item, input: preview() } : item);

/** Reads and checks the whole input before anything is sent. */
export async function makePlan(
  options: Options,
  builder: Builder,
  history: History,
  onRead: (rows: number) => void,
): Promise<Plan> {
  const { output = "" } = options;
  const spool = new Spool();
  const matcher = new Matcher(history, options);
  const columns = isTable(output) ? new Set<string>() : undefined;
  let writes = history.hasWrites;
  let headers: Item["headers"] | null;

  for await (const rows of readRows(options, builder.wanted)) {
    let anyDue = false;
    const tasks = rows.map((row) => {
      const built = builder.build(row);
      const standing = matcher.match(built, row.line);
      if (columns) for (const name of columnsOf(row)) columns.add(name);
      writes ||= isWrite(built.item.method);
      headers = headers === undefined || headers === built.item.headers ? built.item.headers : null;
      anyDue ||= !standing.done;
      return pack(itemOf(built, options), standing);
    });
    spool.add(tasks, anyDue);
    onRead(spool.count);
  }
  const total = spool.count;
  if (total === 0) throw new Refusal("the input has no rows");

  const another = isAnotherJob(matcher);
  if (another && (history.hasWrites || existsSync(output))) {
    throw new Refusal(
      `${existsSync(output) ? output : history.path} belongs to another job: its input, --url, -X or --id differ. Choose another -o, or pass --restart to discard that job's results.`,
    );
  }
  checkEdits(matcher, spool.due(false));
  history.dropIndex();

  const { done, found } = matcher;
  const finished = history.output?.complete === true && done.ok + done.failed === total;
  const afresh = another || (finished && !writes && !options.retry);
  return {
    taskAt: spool.cursor(afresh),
    toSend: spool.due(afresh),
    firstDue: afresh ? 0 : (spool.due(false).next().value?.index ?? total),
    total,
    done: afresh ? noCounts() : done,
    meanSize: spool.bytes / total,
    headers: headers ?? undefined,
    columns: [...(columns ?? [])],
    afresh,
    dropped: afresh ? 0 : history.kept - found,
  };
}

/** From a pipe to standard output, rows leave as they arrive: the pipe may never end. */
export const streams = ({ input, output }: Options): boolean =>
  input === "-" && output === undefined && !fstatSync(0).isFile();

export function streamPlan(options: Options, builder: Builder, history: History): Plan {
  const matcher = new Matcher(history, options);
  function checked(row: Row): Item {
    const built = builder.build(row);
    // Only ids are remembered, to refuse one that comes twice.
    if (built.id !== undefined && isWrite(built.item.method)) matcher.match(built, row.line);
    return itemOf(built, options);
  }
  async function* toSend(): AsyncGenerator<Task> {
    let index = 0;
    for await (const rows of readRows(options, builder.wanted)) {
      // All that has arrived is checked before any of it is sent.
      yield* rows.map((row) => unpack(pack(checked(row), {}), index++));
    }
  }
  return { toSend: toSend(), firstDue: 0, done: noCounts(), columns: [] };
}
