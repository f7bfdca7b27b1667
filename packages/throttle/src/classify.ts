import { interpretError, interpretResult } from "@dogged/answers";
import { retryAfterOf } from "@dogged/internal";
import type { Verdict } from "./lane-types.js";

/** How a wrapped call ended. */
export type Settled =
  { ok: true; result: unknown; error?: undefined } | { ok: false; error: unknown; result?: undefined };

export interface CallVerdict extends Verdict {
  /** The account is out of credit, in the server's words. The key's other calls are then turned away for a minute. */
  noCredit?: string | undefined;
}

export type Classify = (settled: Settled) => CallVerdict | Verdict["kind"] | undefined;

/**
 * Reads the HTTP answer or the network failure in an error or a response, as `fetchAll` would read it. Failing that,
 * a `retryAfterMs` is a refusal, any other error a failure, and any other result a success.
 */
export function classifyByDefault({ ok, result, error }: Settled): CallVerdict | Verdict["kind"] {
  const meaning = ok ? interpretResult(result) : interpretError(error);
  // Data may have a `retryAfterMs` of its own, so a result's is read only if it calls itself not ok.
  const failed = !ok || (result as Response | undefined)?.ok === false;
  const askedMs = (failed && retryAfterOf(error ?? result)) || undefined;
  if (!meaning) return askedMs ? { kind: "refusal", retryAfterMs: askedMs } : ok ? "success" : "failure";
  if (meaning.fatal) return { kind: meaning.load, noCredit: meaning.reason ?? "The account is out of credit" };
  // One bucket's limit must not hold back the key's other routes.
  if (meaning.bucket) return meaning.load;
  const statedMs = meaning.load === "success" ? undefined : meaning.retryAfterMs;
  return {
    kind: meaning.load,
    retryAfterMs: askedMs ?? statedMs,
    quota: meaning.quota,
    fromGateway: meaning.fromGateway,
  };
}
