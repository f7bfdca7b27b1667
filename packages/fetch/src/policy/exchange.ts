import { isThenable, raceAbort, sleep } from "@dogged/internal";
import type { Call } from "./call.js";
import { buildHop, type Habits } from "./hop.js";
import { type Evidence, type Judgement, judge, NOT_SENT } from "./judge.js";
import type { Policy } from "./options.js";
import type { Hop, Limits, Reply } from "./reply.js";
import { Retries } from "./retries.js";
import { askJudge } from "./ruling.js";
import { endTurn, type Turn } from "./turn.js";
import type { FetchRetryEvent } from "./types.js";

/** What differs between one call and a batch. */
export interface Driver<Response> {
  readonly habits: Habits;
  /** Ends an attempt in flight. The call's own signal ends only its waits. */
  readonly aborted: AbortSignal | undefined;
  /** Waits for the request's first turn, if there is a throttle. */
  acquire(): Promise<Turn> | undefined;
  /** Waits for a later one. False means that none will come, and the last reply stands. */
  acquireAgain(): Promise<Turn | false> | undefined;
  /** The last thing before an attempt leaves. */
  beforeSend?(hop: Hop): unknown;
  /** Never rejects. */
  send(hop: Hop, limits: Limits, turn: Turn | undefined): Promise<Reply<Response>>;
  /** The user's judge for the answer to `hop`, if there is one. */
  judgeOf(hop: Hop): ((response: Response) => unknown) | undefined;
  /** Hears how each attempt ended, before its turn passes to another request. */
  onAttempt?(judgement: Judgement<Response>): void;
  onRetry(event: FetchRetryEvent<Response>): unknown;
}

/** How a request ended. */
export interface Ending<Response> {
  readonly judgement: Judgement<Response>;
  /** From the start of its first attempt. */
  readonly durationMs: number;
}

/** Takes one request to its end: acquire, send, judge, wait, and again. It never rejects. */
export function exchange<Response>(call: Call, policy: Policy, driver: Driver<Response>): Promise<Ending<Response>> {
  // Thousands of a batch's requests wait here, long enough for the collector to count them as old. The loop begins only
  // after this wait, or its variables would keep every response's garbage alive until a major GC.
  const waiting = driver.acquire();
  if (!waiting) return makeAttempts(call, policy, driver, undefined);
  return waiting.then(
    (turn) => makeAttempts(call, policy, driver, turn),
    (error) => ({ judgement: { ...NOT_SENT, failure: { error, kind: "final" } }, durationMs: 0 }),
  );
}

async function makeAttempts<Response>(
  call: Call,
  policy: Policy,
  driver: Driver<Response>,
  turn: Turn | undefined,
): Promise<Ending<Response>> {
  const { method, url, signal } = call;
  const { habits } = driver;
  const timeoutMs = policy.timeoutMs ?? call.defaultTimeoutMs;
  let judgement: Judgement<Response> = NOT_SENT;
  let retries: Retries | undefined;
  let firstStartedAt: number | undefined;
  let leftMs = policy.totalTimeoutMs;
  try {
    for (;;) {
      // Prepare.
      signal?.throwIfAborted();
      const unauthorized = judgement.next === "new-token";
      const shared = policy.credentials
        ? await raceAbort(policy.credentials(call, unauthorized, Math.min(timeoutMs, leftMs)), signal)
        : policy.fixedHeaders;
      const building = buildHop(call, shared, judgement.detour, habits);
      let hop = isThenable(building) ? await raceAbort(building, signal) : building;
      const announcing = driver.beforeSend?.(hop);
      if (isThenable(announcing)) await raceAbort(announcing, driver.aborted);
      signal?.throwIfAborted();

      // Send and judge, once for each hop.
      const startedAt = performance.now();
      const limits = { startedAt, headersDueAt: startedAt + timeoutMs, deadline: startedAt + leftMs };
      firstStartedAt ??= startedAt;
      call.attempts++;
      for (;;) {
        const before: Judgement<Response> = judgement;
        const reply = await driver.send(hop, limits, turn);
        const usersJudge = before.state === "ok" ? undefined : driver.judgeOf(hop);
        const ruling = usersJudge && (await askJudge(usersJudge, reply, driver.aborted));
        const doubted = call.write && policy.doubts.has(call.key);
        const evidence: Evidence<Response> = { hop, reply, ruling, doubted, likeFetch: habits.likeFetch };
        judgement = judge(call, before, evidence);
        // A body that is streamed to the caller can still fail, and that too is judged.
        if (reply.finish && judgement.next === "end" && judgement.meaning.applied === "yes" && !judgement.failure) {
          judgement = judge(call, before, { ...evidence, reply: await reply.finish(true) });
        }
        if (judgement.next !== "follow") break;
        reply.discard?.();
        hop = await raceAbort(buildHop(call, shared, judgement.detour, habits), driver.aborted);
      }
      if (raisesDoubt(judgement)) policy.doubts.add(call.key);
      driver.onAttempt?.(judgement);
      const excused = turn ? endTurn(turn, judgement) : false;
      turn = undefined;
      if (judgement.state !== "ok") call.body?.close?.();

      // Wait.
      const { next, state, reply, failure } = judgement;
      leftMs = limits.deadline - performance.now();
      if (next === "end" || (next === "new-token" && unauthorized)) break;
      retries ??= new Retries(policy);
      const delayMs = retries.next(judgement, excused, leftMs);
      if (delayMs === undefined) break;
      leftMs -= delayMs;
      signal?.throwIfAborted();
      const { attempts: attempt } = call;
      const event = { method, url, attempt, delayMs, excused, state, error: failure?.error, result: reply.response };
      // An attempt for which this process had no connection is as if it had not been made.
      if (failure?.kind === "local") call.attempts--;
      else await raceAbort(driver.onRetry(event), signal);
      reply.discard?.();
      if (next === "retry") await sleep(delayMs, signal);

      // Acquire again.
      const granted = await driver.acquireAgain();
      if (granted === false) break;
      turn = granted;
      if (restsOnDoubtedPage(call, policy, judgement)) {
        turn?.release();
        judgement = { ...judgement, state: "unknown" };
        break;
      }
    }
    const { reply } = judgement;
    if (reply.finish) {
      const whole = await reply.finish(false);
      judgement = { ...judgement, reply: whole, failure: judgement.failure ?? whole.failure };
    }
  } catch (error) {
    turn?.release();
    call.body?.close?.();
    judgement.reply.discard?.();
    judgement = { ...judgement, failure: { error, kind: "final" } };
  }
  return { judgement, durationMs: firstStartedAt === undefined ? 0 : performance.now() - firstStartedAt };
}

/** Whether the server or the network has just left a write unknown. A stock page that was doubted adds nothing. */
const raisesDoubt = ({ state, meaning, failure }: Judgement<unknown>): boolean =>
  state === "unknown" &&
  meaning.applied === "unknown" &&
  meaning.transient &&
  !meaning.imitable &&
  failure?.kind !== "final";

/** Whether the proof for a resend is a stock page, and other writes have ended unknown since it came. */
const restsOnDoubtedPage = (call: Call, policy: Policy, { meaning }: Judgement<unknown>): boolean =>
  meaning.imitable === true && !call.repeatable && policy.doubts.has(call.key);
