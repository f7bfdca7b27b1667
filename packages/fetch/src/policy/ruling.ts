import { aDuration, check, type Rule, raceAbort } from "@dogged/internal";
import type { Reply } from "./reply.js";
import type { VerdictKind } from "./types.js";

/** What came of asking the user's `judge`. */
export interface Ruling {
  /** `undecided` is for a judge that threw, or that could not be asked because the body was cut. */
  readonly kind: VerdictKind | "undecided";
  readonly reason?: string | undefined;
  readonly retryAfterMs?: number | undefined;
  /** What it threw, boxed because anything can be thrown. */
  readonly thrown?: { error: unknown } | undefined;
}

const KINDS: readonly unknown[] = ["ok", "failed", "unknown", "retry", "throttled"] satisfies VerdictKind[];
const aKind: Rule = ['"ok", "failed", "unknown", "retry" or "throttled"', (kind) => KINDS.includes(kind)];

/** Asks the user's judge about an answer. Gives nothing where the default rules are to decide. */
export async function askJudge<Response>(
  judge: (response: Response) => unknown,
  { answer, response, failure }: Reply<Response>,
  signal: AbortSignal | undefined,
): Promise<Ruling | undefined> {
  if (!answer || !response) return;
  // The judge might have found fault with the body of a success. An error's status speaks for itself.
  if (failure) return answer.status < 300 ? { kind: "undecided" } : undefined;
  try {
    const verdict = await raceAbort(judge(response), signal);
    if (verdict === undefined || verdict === null) return;
    const { kind, reason, retryAfterMs } = (typeof verdict === "object" ? verdict : { kind: verdict }) as Ruling;
    check("judge's verdict", kind, aKind);
    if (retryAfterMs !== undefined) check("judge's retryAfterMs", retryAfterMs, aDuration);
    return { kind, reason, retryAfterMs };
  } catch (error) {
    return { kind: "undecided", thrown: { error } };
  }
}
