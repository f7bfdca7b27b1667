import { availableParallelism } from "node:os";
import { aCount, checkOptions } from "@dogged/internal";

export interface WorkerOptions {
  /**
   * How many tasks run at once, each on a worker of its own.
   * @default os.availableParallelism()
   */
  workers?: number;
  /**
   * The limit of each worker's JavaScript heap. The contents of buffers lie outside it.
   * @default Node's own
   */
  maxMemoryMb?: number;
}

export function readWorkerOptions(options: WorkerOptions): WorkerOptions & { workers: number } {
  checkOptions(options, { workers: aCount, maxMemoryMb: aCount });
  return { workers: options.workers ?? availableParallelism(), maxMemoryMb: options.maxMemoryMb };
}

export const workerFile = (): string => new URL("./worker.cjs", import.meta.url).href;

/** Flags about the parent's own entry point or debugger, with which a worker would fail or run the wrong code. */
const PARENT_ONLY = /^(-e|-p|-pe|--eval|--print|--input-type|--inspect(-\w+)?)(=|$)/;

/** Node's flags for a worker: the parent's, such as a TypeScript loader, less those that suit only the parent. */
export function workerFlags(): string[] {
  return process.execArgv.filter((flag, index, flags) => {
    const owner = flag.startsWith("-") ? flag : (flags[index - 1] ?? "");
    return !PARENT_ONLY.test(owner);
  });
}
