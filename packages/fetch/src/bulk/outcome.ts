import type { Call } from "../policy/call.js";
import type { Ending } from "../policy/driver.js";
import { earlierDoubt, recordFinding } from "../policy/explain.js";
import type { Judgement } from "../policy/judge.js";
import { withState } from "../policy/stated-error.js";
import type { Buffered } from "../response/buffered-response.js";
import { HttpError } from "../response/ensure-ok.js";
import type { FetchOutcome, ItemInfo } from "./types.js";

function errorOf(call: Call, judgement: Judgement<Buffered>): unknown {
  const { state, failure, reply } = judgement;
  const { response } = reply;
  const accepted = recordFinding(call, judgement);
  // An error's status says more than the news that its page was cut.
  const statusSaysMore = failure?.kind === "transient" && response && response.status >= 400;
  if (!failure || statusSaysMore) return response && !accepted ? new HttpError(response) : failure?.error;
  // An outer retry must leave these two alone. Any other error is given as it is.
  const final = state === "unknown" || state === "ok";
  return final ? withState(failure.error, state, earlierDoubt(call, judgement)) : failure.error;
}

export function outcomeOf<Input, Value>(
  { index, id, input }: ItemInfo<Input>,
  call: Call,
  { judgement, durationMs }: Ending<Buffered>,
): FetchOutcome<Input, Value> {
  const { state, reply } = judgement;
  const { response, value } = reply;
  const error = errorOf(call, judgement);
  if (call.write) response?.setWriteState(state);
  return { index, id, input, attempts: call.attempts, durationMs, state, response, value, error } as FetchOutcome<
    Input,
    Value
  >;
}

/** The outcome of an input for which no attempt was made. */
export const unattempted = <Input, Value>(
  { index, id, input }: ItemInfo<Input>,
  state: "failed" | "unsent",
  error: unknown,
): FetchOutcome<Input, Value> => ({
  index,
  id,
  input,
  attempts: 0,
  durationMs: 0,
  state,
  response: undefined,
  value: undefined,
  error,
});

/** The bytes of body that an outcome holds. */
export const sizeOf = (outcome: { response: unknown }): number => (outcome.response as Buffered | undefined)?.size ?? 0;
