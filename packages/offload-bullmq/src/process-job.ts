import { retryAfterOf } from "@dogged/internal";
import { type CallOptions, type Plan, packError, unsendable, WorkerLostError } from "@dogged/offload";
import type { Job } from "bullmq";
import { type JobData, toBytes, withinLimit } from "./protocol.js";

export type EncodedTasks = Record<string, (input: string, options: CallOptions) => Promise<string>>;

/** Has the plan's workers decode inputs and encode results, so that the thread that renews locks reads neither. */
export const withoutDecoding = (plan: Plan): Plan => ({
  ...plan,
  start(module) {
    const runner = plan.start(module);
    return { ...runner, run: (call) => runner.run({ ...call, encoded: true }) };
  },
});

/** The reply that `make` gives or, if it throws, a reply that says why the result or error cannot be sent. */
function replyOrUnsendable(part: "result" | "error", task: string, make: () => Buffer): Buffer {
  try {
    return make();
  } catch (cause) {
    return toBytes(packError(unsendable(part, task, cause)));
  }
}

/** Runs a job's task, and gives its reply, with the pause that its error asks for. */
export async function processJob(
  tasks: EncodedTasks,
  { name, data, stalledCounter }: Job<JobData>,
  signal: AbortSignal,
): Promise<{ bytes: Buffer; pauseMs: number }> {
  try {
    // BullMQ puts the job of a worker that went silent back in the queue, and counts how often.
    if (stalledCounter > data.maxReruns) throw new WorkerLostError(name, "the machine that took it stopped answering");
    const task = tasks[name] as EncodedTasks[string];
    // JSON has turned a timeout of Infinity into null.
    const reply = await task(data.input, { signal, timeoutMs: data.timeoutMs ?? undefined });
    return { bytes: replyOrUnsendable("result", name, () => withinLimit(Buffer.from(reply, "base64"))), pauseMs: 0 };
  } catch (error) {
    return { bytes: replyOrUnsendable("error", name, () => toBytes(packError(error))), pauseMs: retryAfterOf(error) };
  }
}
