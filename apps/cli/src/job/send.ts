import { fetchAll, type RequestBody, StoppedError } from "@dogged/fetch";
import { NOT_REACHED, type Result, resultOf } from "../result.js";
import { fetchOptions } from "./fetch-options.js";
import type { Delivery, Job } from "./job.js";
import type { Plan } from "./plan.js";
import type { Flight, Recorder } from "./recorder.js";
import type { Task } from "./task.js";

/** For requests whose body, or whose answer's, is not text in memory. */
export interface Extras {
  bodyOf?(task: Task): RequestBody;
  /** Consumes the body of an answer that is ok, and returns what stands for it in the result. */
  read?(response: Response, item: { input: Flight }): Promise<Partial<Result>>;
}

function prepared(
  { toSend: tasks, headers }: Plan,
  recorder: Recorder,
  { bodyOf }: Extras,
): Iterable<Flight> | AsyncIterable<Flight> {
  function prepare(task: Task): Flight {
    return recorder.prepare(bodyOf ? Object.assign(task, { body: bodyOf(task) }) : task);
  }
  function* now(source: Iterable<Task>): Generator<Flight> {
    for (const task of source) {
      // Given once for the whole batch, they are also checked only once.
      if (headers) task.headers = undefined;
      yield prepare(task);
    }
  }
  async function* later(source: AsyncIterable<Task>): AsyncGenerator<Flight> {
    for await (const task of source) yield prepare(task);
  }
  return Symbol.iterator in tasks ? now(tasks) : later(tasks);
}

/** Sends one request for each row. */
export async function* send(job: Job, extras: Extras = {}): AsyncGenerator<Delivery> {
  const { plan, recorder, stopper } = job;
  const { secrets, showsInAnswers } = job.builder;
  const shared = fetchOptions<Flight, Partial<Result>>(job);
  const run = fetchAll(job.trial.admit(prepared(plan, recorder, extras)), {
    ...shared,
    read: extras.read,
    beforeSend(info) {
      shared.beforeSend?.(info);
      return recorder.sending(info);
    },
    onRetry(event) {
      recorder.retrying(event.input, event.attempt);
      return shared.onRetry?.(event);
    },
    onOutcome(outcome) {
      const { input, error } = outcome;
      const interrupted =
        error instanceof StoppedError ||
        (error !== undefined && [stopper.aborted.reason, stopper.fault].includes(error));
      const result =
        interrupted && stopper.isStopping && outcome.attempts === 0
          ? NOT_REACHED
          : resultOf(outcome, input.secrets ? [...input.secrets, ...secrets] : secrets, showsInAnswers);
      input.result = recorder.ended(input, outcome.value ? { ...result, ...outcome.value } : result, interrupted);
      return shared.onOutcome?.(outcome);
    },
  });
  stopper.onStop(() => run.stop());
  for await (const { input } of run) yield { task: input, result: input.result as Result };
}
