import { createWriteStream, openSync } from "node:fs";
import { Refusal, reasonOf } from "../errors.js";
import type { History } from "../journal/history.js";
import type { Options } from "../options.js";
import { OutputFile } from "../output/file.js";
import { isWorkbook } from "../output/format.js";
import { createSink, type Sink } from "../output/sink.js";
import { createWorkbookSink } from "../output/workbook.js";
import { beginJournal } from "./begin.js";
import type { Plan } from "./plan.js";

/** The journal has each result at once, so the output can take fewer, larger writes. */
const GATHER_MS = 25;

interface Destination {
  sink: Sink;
  /** Resolves when all that can be stored is. With `compact`, the journal drops the results that have been refreshed. */
  close(compact: boolean): Promise<void>;
}

function open(path: string): number {
  try {
    return openSync(path, "w");
  } catch (error) {
    throw new Refusal(`cannot write ${path}: ${reasonOf(error)}`);
  }
}

/** Each run writes the whole output anew, from the journal and from what it sends. */
export function openDestination(
  options: Options,
  plan: Plan,
  history: History,
  onFault: (error: Error) => void,
): Destination {
  const { output } = options;
  const sinkFor: typeof createSink = isWorkbook(output) ? createWorkbookSink : createSink;
  const journal = history.file;
  if (output === undefined || journal === undefined) {
    const stream = output === undefined ? process.stdout : createWriteStream(output, { fd: open(output) });
    const sink = sinkFor(stream, output ?? "the output", onFault);
    return { sink, close: async () => void (await sink.flush()) };
  }

  const fd = beginJournal(journal, plan, onFault, () => open(output));
  const file = new OutputFile(fd, journal);
  const sink = sinkFor(file, output, onFault, GATHER_MS);
  return {
    sink,
    async close(compact) {
      if (await sink.flush()) file.complete();
      await journal.close({ makeRoom: () => file.shrink(), compact });
    },
  };
}
