import { noop, onAbort, startTimer } from "@dogged/internal";
import { taskTimeout } from "./errors.js";
import { execute, load } from "./execute.js";
import type { Call, Plan } from "./plan.js";
import { type Reply, unpackReply } from "./reply.js";
import { copy, unsendable } from "./sendable.js";

function run(module: string, { name, input, signal, timeoutMs, transfer, encoded }: Call): Promise<unknown> {
  try {
    [input] = copy([input], transfer);
  } catch (cause) {
    throw unsendable("input", name, cause, input);
  }
  const controller = new AbortController();
  let cancelTimer = noop;
  let removeAbortListener = noop;

  return new Promise<Reply>((resolve, reject) => {
    const stop = (reason: unknown): void => {
      reject(reason);
      controller.abort(reason);
    };
    const onStart = (): void => {
      controller.signal.throwIfAborted();
      if (timeoutMs !== undefined) cancelTimer = startTimer(timeoutMs, () => stop(taskTimeout(timeoutMs)));
    };
    removeAbortListener = onAbort(signal, stop);
    execute([name, input, 0, encoded], { module, signal: controller.signal, onStart, prepareReply: copy }).then(
      resolve,
    );
  })
    .finally(() => {
      cancelTimer();
      removeAbortListener();
    })
    .then(unpackReply);
}

/**
 * Runs tasks in the caller's thread, for debugging and tests. Values and errors are still copied, so code that works
 * here works under the other plans.
 */
export const inline = (): Plan => ({
  name: "inline",
  workers: 1,
  start: (module) => ({ run: (call) => run(module, call), ready: () => load(module), close: async () => {} }),
});
