import { aFunction, check, signalOf } from "@dogged/internal";
import type { Classify, Settled } from "./classify.js";
import type { Lane, Verdict } from "./lane-types.js";

const KINDS: readonly unknown[] = ["success", "failure", "overload", "refusal", "no-answer"];

function verdictOf(classify: Classify, settled: Settled): Verdict {
  const answer = classify(settled);
  const verdict = typeof answer === "object" ? answer : { kind: answer };
  if (verdict.kind !== "success") {
    check("The kind that classify returns", verdict.kind, [
      `one of ${KINDS.join(", ")}`,
      (kind) => KINDS.includes(kind),
    ]);
  }
  return verdict as Verdict;
}

/** Makes each call of `fn` wait its turn in `lane`, and tells the throttle how it went. */
export function wrap<This, Args extends unknown[], Result>(
  lane: Lane,
  classify: Classify,
  fn: (this: This, ...args: Args) => Result,
): (this: This, ...args: Args) => Promise<Awaited<Result>> {
  check("fn", fn, aFunction);
  return async function (...args): Promise<Awaited<Result>> {
    const signal = signalOf(args);
    // Resuming here, rather than being called back by the queue, is what keeps the caller's async context.
    const permit = await lane.acquire({ key: "", args, unrepeatable: false, maxWaitMs: Infinity, signal });
    let verdict: Verdict | undefined;
    try {
      signal?.throwIfAborted();
      permit.sent();
      let result: Awaited<Result>;
      try {
        result = await fn.apply(this, args);
      } catch (error) {
        // The caller's own abort says nothing about the server.
        if (!signal?.aborted) verdict = verdictOf(classify, { ok: false, error });
        throw error;
      }
      verdict = verdictOf(classify, { ok: true, result });
      return result;
    } finally {
      permit.release(verdict);
    }
  };
}
