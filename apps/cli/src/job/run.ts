import { previewBatches } from "../batch/dry-run.js";
import { messageOf, Refusal } from "../errors.js";
import type { Options } from "../options.js";
import { createFormat, isTable } from "../output/format.js";
import { createSink } from "../output/sink.js";
import { createExpander } from "../pages/each.js";
import { withItemColumns } from "../pages/item-columns.js";
import { keepLastExport } from "../pages/last-export.js";
import { Findings } from "../report/findings.js";
import { createProgress } from "../report/progress.js";
import { opening, Summary } from "../report/summary.js";
import { createTrace } from "../report/trace.js";
import { WaitingRows } from "../report/waiting-rows.js";
import { totalOf } from "../report/words.js";
import { isWrite } from "../request/build.js";
import { readTls } from "../request/tls.js";
import { startToken } from "../request/token.js";
import { NOT_REACHED, type Result } from "../result.js";
import { openDestination } from "./destination.js";
import { keepHeapSmall } from "./heap.js";
import { openHistory } from "./history.js";
import type { Job } from "./job.js";
import { PAST_LIMIT, withinLimit } from "./limit.js";
import { makePlan, type Plan, streamPlan, streams } from "./plan.js";
import { Recorder } from "./recorder.js";
import { chooseBuilder, chooseSender } from "./senders.js";
import { Stopper } from "./stopper.js";
import type { Task } from "./task.js";
import { Trial } from "./trial.js";

async function dryRun(tasks: Plan["toSend"], stopper: Stopper): Promise<number> {
  const sink = createSink(process.stdout, "the output", stopper.fail);
  try {
    for await (const { index, label, input } of tasks) {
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
  const progress = await createProgress(options.quiet);
  const stopper = new Stopper(progress.say);
  const builder = chooseBuilder(options);
  const tls = readTls(options);
  // Modules load faster now than later, when the heap is kept small.
  const send = options.dryRun ? undefined : await chooseSender(options);
  const history = await openHistory(options);
  const plan = streams(options)
    ? streamPlan(options, builder, history)
    : await makePlan(options, builder, history, progress.checked).finally(progress.end);
  const { limit = Infinity, tokenCommand } = options;
  if (options.limit) plan.toSend = withinLimit(plan.toSend, limit);
  const inform = options.quiet ? () => {} : progress.say;
  for (const line of opening(options, plan, history)) inform(line);
  if (!send) return dryRun(options.batch ? previewBatches(plan.toSend, options) : plan.toSend, stopper);

  const sendsAny = plan.firstDue < Math.min(limit, plan.total ?? Infinity);
  const token = tokenCommand !== undefined && sendsAny ? await startToken(tokenCommand, builder.secrets) : undefined;
  const endLastExport = keepLastExport(options, plan);
  const { sink, close } = openDestination(options, plan, history, stopper.fail);
  const format =
    options.each && !options.pick && isTable(options.output)
      ? withItemColumns((itemColumns) => createFormat(options, plan.columns, itemColumns))
      : createFormat(options, plan.columns);
  const expand = createExpander(options);
  const findings = new Findings(options);
  const summary = new Summary();
  const toTerminal = options.output === undefined && process.stdout.isTTY;
  let next = 0;
  let isAllOk = true;

  function emit(task: Task, result: Result): Promise<void> | undefined {
    next = task.index + 1;
    if (!expand) return writeRow(task, result);
    return expand(result, isWrite(task.method)).reduce<Promise<void> | undefined>(
      (written, element) => writeRow(task, element) ?? written,
      undefined,
    );
  }
  function writeRow(task: Task, result: Result): Promise<void> | undefined {
    summary.add(task, result);
    findings.add(result);
    isAllOk &&= (result.state === "ok" && !result.stale) || task.index >= limit;
    if (result === PAST_LIMIT && options.output === undefined) return undefined;
    // After Ctrl-C, thousands of rows that were never tried would push the results off the screen.
    if (result === NOT_REACHED && toTerminal) return undefined;
    if (toTerminal) progress.makeRoom();
    return sink.write(format.line(task.index, task, result));
  }
  /** Writes the rows between those that are sent: the ones done before, and the ones that a stop left. */
  async function fillTo(index: number): Promise<void> {
    while (plan.taskAt && next < index) {
      const task = plan.taskAt(next);
      const notSent = task.index < limit ? NOT_REACHED : PAST_LIMIT;
      // A listing's own record holds none of its pages.
      const earlier = options.next === undefined ? recorder.unsentResult(task) : undefined;
      const written = emit(task, earlier ?? notSent);
      if (written) await written;
    }
  }

  const recorder = new Recorder(history, plan, options.idempotencyKey ?? false);
  let failure: unknown;
  sink.write(format.header);
  // Earlier results are back in the output before anything can keep the job waiting.
  await fillTo(plan.firstDue);
  const waiting = new WaitingRows();
  // The progress of listings is counted in pages, whose number is not known.
  const total = options.next === undefined ? plan.total && Math.min(plan.total, limit + totalOf(plan.done)) : undefined;
  const job: Job = {
    options,
    builder,
    plan,
    recorder,
    stopper,
    tls,
    token,
    waiting,
    trial: new Trial(!options.keepGoing && plan.done.ok === 0, stopper.fail),
    trace: options.verbose ? createTrace(progress.say, builder.secrets) : undefined,
    onProgress: progress.watch({ done: plan.done, total }, waiting),
  };
  try {
    for await (const { task, result } of send(job)) {
      if (task.index > next) await fillTo(task.index);
      const written = emit(task, result);
      if (written) await written;
    }
  } catch (error) {
    if (error !== stopper.aborted.reason) failure = error;
  }
  if (!failure) await fillTo(plan.total ?? 0);
  for (const text of format.rest?.() ?? []) {
    const written = sink.write(text);
    if (written) await written;
  }
  sink.write(format.footer);
  await close(recorder.isRefreshed);

  progress.end();
  const fault = failure ?? stopper.fault;
  for (const line of summary.lines(fault ? undefined : options.output)) inform(line);
  for (const line of [...findings.lines(), ...(format.warnings?.() ?? [])]) progress.say(line);
  for (const line of endLastExport(isAllOk && !fault && !stopper.isStopping)) progress.say(line);
  if (fault) progress.say(`error: ${messageOf(fault)}`);
  for (const line of args ? summary.advice(options, args, !!history.file, !!fault) : []) inform(line);
  if (fault) return fault instanceof Refusal ? 2 : 1;
  return stopper.exitCode ?? (isAllOk ? 0 : 1);
}
