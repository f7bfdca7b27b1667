import { fetchAll, StoppedError } from "@dogged/fetch";
import { NOT_REACHED, type Result, resultOf } from "../result.js";
import { fetchOptions } from "./fetch-options.js";
import type { Delivery, Job } from "./job.js";
import type { Plan } from "./plan.js";
import type { Flight, Recorder } from "./recorder.js";
import type { Task } from "./task.js";

function prepared({ toSend: tasks, headers }: Plan, recorder: Recorder): Iterable<Flight> | AsyncIterable<Flight> {
  function* now(source: Iterable<Task>): Generator<Flight> {
    for (const task of source) {
      // Given once for the whole batch, they are also checked only once.
      if (headers) task.headers = undefined;
      yield recorder.prepare(task);
    }
  }
  async function* later(source: AsyncIterable<Task>): AsyncGenerator<Flight> {
    for await (const task of source) yield recorder.prepare(task);
  }
  return Symbol.iterator in tasks ? now(tasks) : later(tasks);
}

/** Sends one request for each row. */
export async function* send(job: Job): AsyncGenerator<Delivery> {
  const { plan, recorder, stopper } = job;
  const { secrets, showsInAnswers } = job.builder;
  const shared = fetchOptions<Flight>(job);
  const run = fetchAll(job.trial.admit(prepared(plan, recorder)), {
    ...shared,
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
      input.result = recorder.ended(input, result, interrupted);
      return shared.onOutcome?.(outcome);
    },
  });
  stopper.onStop(() => run.stop());
  for await (const { input } of run) yield { task: input, result: input.result as Result };
}
