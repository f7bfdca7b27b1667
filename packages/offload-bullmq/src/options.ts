import type { QueueOptions } from "./connection.js";

export interface BullmqOptions extends QueueOptions {
  /**
   * How many times a task is started again when the machine that ran it is lost. Raise it only for tasks that are
   * safe to run twice.
   * @default 0
   */
  maxReruns?: number;
  /**
   * How long calls wait while Redis cannot be reached or no worker is alive, before they fail.
   * @default 60_000
   */
  giveUpAfterMs?: number;
  /**
   * How long Redis keeps the results that a caller has not read, counted from the last of them.
   * @default 3_600_000
   */
  resultTtlMs?: number;
}
