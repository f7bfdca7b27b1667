import { aCount, aTimeout, checkOptions, type Rule } from "@dogged/internal";
import type { Plan } from "@dogged/offload";
import { Caller } from "./caller.js";
import { checkQueue, queueRules } from "./connection.js";
import type { BullmqOptions } from "./options.js";

const aRerunCount: Rule = ["a whole number from 0 up", (value) => Number.isInteger(value) && (value as number) >= 0];

/** Runs tasks on the machines that `serve` the same queue. It connects at the first call. */
export function bullmq(options: BullmqOptions): Plan {
  checkQueue(options);
  checkOptions(options, { ...queueRules, maxReruns: aRerunCount, giveUpAfterMs: aTimeout, resultTtlMs: aCount });
  const {
    connection,
    queue,
    prefix = "bull",
    maxReruns = 0,
    giveUpAfterMs = 60_000,
    resultTtlMs = 3_600_000,
  } = options;
  const settings = { connection, queue, prefix, maxReruns, giveUpAfterMs, resultTtlMs };
  // A caller cannot see how many of its calls are running, so all but one count against maxQueue.
  return { name: "bullmq", workers: 1, start: () => new Caller(settings) };
}
