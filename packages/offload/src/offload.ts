import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { aSignal, aTimeout, check, checkOptions, noop, type Rule } from "@dogged/internal";
import { CompletionRate } from "./completion-rate.js";
import { notRetryable, OverloadedError } from "./errors.js";
import type { Call, Plan } from "./plan.js";
import { anArrayBuffer } from "./sendable.js";
import type { CallOptions, Tasks } from "./task.js";
import { threads } from "./threads.js";

export interface OffloadOptions {
  /**
   * Where the tasks run.
   * @default threads()
   */
  plan?: Plan;
  /**
   * How many calls may wait for a worker. One more fails at once with an `OverloadedError`.
   * @default 1000
   */
  maxQueue?: number;
}

export interface Offload<Module> extends AsyncDisposable {
  /** One function for each export of the module. */
  readonly tasks: Tasks<Module>;
  /** Starts the workers and loads the module now instead of at the first call. Rejects if that fails. */
  ready(): Promise<void>;
  /** Refuses new calls, waits for the others, queued ones included, and then ends the workers. */
  close(): Promise<void>;
}

const aModule: Rule = [
  'a file URL or an absolute path, such as new URL("./tasks.js", import.meta.url)',
  (value) => String(value).startsWith("file:") || (typeof value === "string" && isAbsolute(value)),
];
const aPlan: Rule = ["a plan, such as threads()", (value) => typeof (value as Plan | null)?.start === "function"];
const aQueueSize: Rule = [
  "a whole number from 0 up, or Infinity",
  (value) => value === Infinity || (Number.isInteger(value) && (value as number) >= 0),
];
const aTransferList: Rule = [
  "an array of ArrayBuffers, such as [bytes.buffer]",
  (value) => Array.isArray(value) && value.every(anArrayBuffer[1]),
];
const someOptions: Rule = [
  "options, since a task has one input; pass an object for more",
  (value) => typeof value === "object" && !Array.isArray(value),
];

function toCall(name: string, input: unknown, options: CallOptions | undefined): Call {
  if (options !== undefined) check("The second argument", options, someOptions);
  const { signal, timeoutMs, transfer } = options ?? {};
  if (signal != null) check("signal", signal, aSignal);
  if (timeoutMs !== undefined) check("timeoutMs", timeoutMs, aTimeout);
  if (transfer !== undefined) check("transfer", transfer, aTransferList);
  return { name, input, signal: signal ?? undefined, timeoutMs, transfer };
}

/**
 * Only the worker loads the module and knows its exports. So any name gives a function, and a wrong one fails when
 * called.
 */
function createTasksProxy<Module>(
  call: (name: string, input: unknown, options?: CallOptions) => unknown,
): Tasks<Module> {
  const tasks = new Map<string, unknown>();
  return new Proxy({} as Tasks<Module>, {
    get(_, name) {
      // Without this, printing the object would call tasks named toString and valueOf, which nobody awaits.
      if (name === Symbol.toPrimitive) return () => "[object Tasks]";
      // `await` and JSON.stringify look these up on any object.
      if (typeof name === "symbol" || name === "then" || name === "toJSON") return undefined;
      if (!tasks.has(name)) {
        // `inputs.map(task)` passes an index and the array, which are not meant for the task.
        tasks.set(name, (input: unknown, options?: CallOptions, list?: unknown) =>
          call(name, input, typeof options === "number" && Array.isArray(list) ? undefined : options),
        );
      }
      return tasks.get(name);
    },
  });
}

/** Makes each function that `module` exports a task, which runs where the plan says. Nothing starts until a call. */
export function offload<Module = Record<string, (input: unknown) => unknown>>(
  module: URL | string,
  options: OffloadOptions = {},
): Offload<Module> {
  check("module", module, aModule);
  checkOptions(options, { plan: aPlan, maxQueue: aQueueSize });
  const { plan = threads(), maxQueue = 1000 } = options;
  const runner = plan.start(String(module).startsWith("file:") ? String(module) : pathToFileURL(String(module)).href);
  const completions = new CompletionRate();
  let unfinished = 0;
  let preparing: Promise<unknown> | undefined;
  let closing: Promise<void> | undefined;
  let onDrained = noop;

  function refuseIfClosed(): void {
    if (closing) throw notRetryable(new Error(`The tasks of ${module} were closed`));
  }

  async function runCall(name: string, input: unknown, callOptions?: CallOptions): Promise<unknown> {
    const call = toCall(name, input, callOptions);
    call.signal?.throwIfAborted();
    refuseIfClosed();
    if (unfinished >= plan.workers + maxQueue) {
      // The wait is for half the queue, so that a caller who comes back finds room before the workers go idle.
      throw new OverloadedError(maxQueue, completions.msFor(Math.max(maxQueue / 2, 1)));
    }
    const result = runner.run(call);
    if (!unfinished++) completions.resume();
    try {
      return await result;
    } finally {
      if (!call.signal?.aborted) completions.recordCompletion();
      if (!--unfinished) onDrained();
    }
  }

  async function ready(): Promise<void> {
    refuseIfClosed();
    preparing ??= runner.ready().finally(() => {
      preparing = undefined;
    });
    await preparing;
  }

  async function drain(): Promise<void> {
    if (unfinished) await new Promise<void>((resolve) => (onDrained = resolve));
    await preparing?.catch(noop);
    await runner.close();
  }

  const close = (): Promise<void> => (closing ??= drain());
  return { tasks: createTasksProxy(runCall), ready, close, [Symbol.asyncDispose]: close };
}
