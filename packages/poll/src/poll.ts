import { aFunction, check, checkOptions } from "@dogged/internal";
import { PollController } from "./controller.js";
import { type PollOptions, rules } from "./options.js";
import type { Poller, PollTask } from "./poller.js";

/**
 * Calls `task` again and again, one call at a time, for as long as someone iterates or subscribes. It waits
 * `intervalMs` after a success and backs off after a failure.
 */
// TypeScript fixes the type of the task's parameter before it reads the task. With one type parameter for both the
// parameter and the result, it could not infer `Value` from the result.
export function poll<Value extends Previous, Previous = Value>(
  task: PollTask<Value, Previous>,
  options: PollOptions<Value> = {},
): Poller<Value> {
  check("task", task, aFunction);
  checkOptions(options, rules);
  const controller = new PollController<Value>(task, options);
  return {
    refresh: () => controller.refresh(),
    stop: () => controller.end("done"),
    getSnapshot: () => controller.snapshot,
    subscribe: (listener) => controller.consumers.subscribe(listener),
    [Symbol.asyncIterator]: () => controller.consumers.createLoop(),
  };
}
