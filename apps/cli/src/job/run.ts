import { messageOf, Refusal } from "../errors.js";
import type { Options } from "../options.js";
import { jsonLines, table, tableDelimiterOf } from "../output/format.js";
import { createSink } from "../output/sink.js";
import { createProgress } from "../report/progress.js";
import { opening, Summary } from "../report/summary.js";
import { createBuilder } from "../request/build.js";
import { NOT_REACHED, type Result } from "../result.js";
import { openDestination } from "./destination.js";
import { keepHeapSmall } from "./heap.js";
import { openHistory } from "./history.js";
import { makePlan, type Plan, streamPlan, streams } from "./plan.js";
import { Recorder } from "./recorder.js";
import { chooseSender } from "./senders.js";
import { Stopper } from "./stopper.js";
import type { Task } from "./task.js";

async function dryRun(plan: Plan, stopper: Stopper): Promise<number> {
  const sink = createSink(process.stdout, "the output", stopper.fail);
  try {
    for await (const { index, label, input } of plan.toSend) {
      const written = sink.write(`{"index":${index},"id":${label ?? index},${input.slice(1)}\n`);
      if (written) await written;
      if (stopper.fault) break;
    }
  } finally {
    await sink.flush();
  }
  if (stopper.fault) throw stopper.fault;
  return 0;
}

/** Runs a whole job and returns the exit code. With its `args`, it also says what to run next. */
export async function runJob(options: Options, args?: string[]): Promise<number> {
  keepHeapSmall();
  const progress = await createProgress();
  const stopper = new Stopper(progress.say);
  const builder = createBuilder(options);
  // It loads sooner now than once the heap has had to be held back.
  const send = options.dryRun ? undefined : await chooseSender(options);
  const history = await openHistory(options);
  const plan = streams(options)
    ? streamPlan(options, builder, history)
    : await makePlan(options, builder, history, progress.checked).finally(progress.end);
  for (const line of opening(options, plan, history)) progress.say(line);
  if (!send) return dryRun(plan, stopper);

  const { sink, journal, close } = openDestination(options, plan, history, stopper.fail);
  const delimiter = tableDelimiterOf(options.output);
  const format = delimiter ? table(plan.columns, delimiter) : jsonLines;
  const summary = new Summary();
  const toTerminal = options.output === undefined && process.stdout.isTTY;
  let next = 0;

  function emit(task: Task, result: Result): Promise<void> | undefined {
    next = task.index + 1;
    summary.add(task, result);
    // After Ctrl-C, thousands of rows that were never tried would push the results off the screen.
    if (result === NOT_REACHED && toTerminal) return undefined;
    if (toTerminal) progress.makeRoom();
    return sink.write(format.line(task.index, task, result));
  }
  /** Writes the rows between those that are sent: the ones done before, and the ones that a stop left. */
  async function fillTo(index: number): Promise<void> {
    while (plan.taskAt && next < index) {
      const task = plan.taskAt(next);
      const written = emit(task, task.earlier === undefined ? NOT_REACHED : history.recordAt(task.earlier));
      if (written) await written;
    }
  }

  const recorder = new Recorder(history, journal, options.idempotencyKey ?? false);
  let failure: unknown;
  sink.write(format.header);
  // Earlier results are back in the output before anything can keep the job waiting.
  await fillTo(plan.firstDue);
  const onProgress = progress.watch(plan);
  try {
    for await (const { task, result } of send({ options, builder, plan, recorder, stopper, onProgress })) {
      if (task.index > next) await fillTo(task.index);
      const written = emit(task, result);
      if (written) await written;
    }
  } catch (error) {
    if (error !== stopper.aborted.reason) failure = error;
  }
  if (!failure) await fillTo(plan.total ?? 0);
  await close();

  progress.end();
  const fault = failure ?? stopper.fault;
  for (const line of summary.lines(fault ? undefined : options.output)) progress.say(line);
  if (fault) progress.say(`error: ${messageOf(fault)}`);
  for (const line of args ? summary.advice(options, args, !!journal, !!fault) : []) progress.say(line);
  if (fault) return fault instanceof Refusal ? 2 : 1;
  return stopper.exitCode ?? (summary.counts.ok === next ? 0 : 1);
}
