import type { Habits } from "./hop.js";
import type { Judgement } from "./judge.js";
import type { Hop, Limits, Reply } from "./reply.js";
import type { Turn } from "./turn.js";
import type { FetchRetryEvent } from "./types.js";

/** How a request ended. */
export interface Ending<Response> {
  readonly judgement: Judgement<Response>;
  /** From the start of its first attempt. */
  readonly durationMs: number;
}

/** The steps of an exchange that differ between a call of `createFetch` and an item of `fetchAll`. */
export interface Driver<Response, Result> {
  readonly habits: Habits;
  /** Ends an attempt in flight. The call's own signal ends only its waits. */
  readonly aborted: AbortSignal | undefined;
  /** Waits for the request's first turn, if there is a throttle. */
  acquire(): Promise<Turn> | undefined;
  /** Waits for a later one. False means that none will come, and the last reply stands. */
  acquireAgain(): Promise<Turn | false> | undefined;
  /** The last thing before an attempt leaves. */
  beforeSend?(hop: Hop): unknown;
  /** A failure of the network is part of the reply. If this rejects, a write ends `unknown`. */
  send(hop: Hop, limits: Limits, turn: Turn | undefined): Promise<Reply<Response>>;
  /** The user's judge for the answer to `hop`, if there is one. */
  judgeOf(hop: Hop, limits: Limits): ((response: Response) => unknown) | undefined;
  /** Hears how each attempt ended, before its turn passes to another request. */
  onAttempt?(judgement: Judgement<Response>): void;
  onRetry(event: FetchRetryEvent<Response>): unknown;
  /** Turns the ending into what the caller gets. */
  conclude(ending: Ending<Response>): Result | Promise<Result>;
}
