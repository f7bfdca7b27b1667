import { type BufferedResponse, type FetchAllOptions, fetchAll, type NodeFetchAllOptions } from "@dogged/fetch";
import { createThrottle, type ThrottleOptions } from "@dogged/throttle";
import { answerOfResponse } from "../answer/answer.js";
import type { Condition } from "../answer/condition.js";
import { MAX_BODY_BYTES } from "../limits.js";
import type { Item, Lookup } from "../request/build.js";
import { secretsOfLookup } from "../request/lookup.js";
import { takeCredentials } from "../request/url.js";
import { resultOf } from "../result.js";
import type { Job } from "./job.js";

const LOOKUP_ATTEMPTS = 4;

/** These belong to the write, and would make the lookup fail or mean something else. */
const WRITE_HEADER = /^(?:content-|if-|idempotency-key$|range$|prefer$|expect$|x-(?:http-)?method)/;

/** The names that APIs give to the number of a search's results. */
const COUNT = /count|total|size|hits|found|matches|results/i;

const forLookup = (headers: unknown = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(headers as object).filter(([name]) => !WRITE_HEADER.test(name)));

/** Whether the answer shows the row. It throws for one that is no evidence either way. */
function shows(response: BufferedResponse, condition: Condition, wanted: string): boolean {
  const { root, steps } = condition.path;
  // The body of a 404 is an error's, whatever fields it has.
  if (response.status === 404 && root !== "status") return false;
  const answer = answerOfResponse(response);
  if (root === "body" && steps.length > 0 && typeof answer.body() === "string") {
    throw new Error("its answer is not JSON");
  }
  // A bare path holds for 0, so a search that counted no match would pass for one that found the row.
  if (!condition.operator && COUNT.test(steps.at(-1) ?? "") && String(condition.path.read(answer)) === "0") {
    throw new Error(`${condition.source} is 0. For a count, write --found-if '${condition.source}!=0'`);
  }
  return condition.holds(answer, wanted);
}

/** The options of `fetchAll` for `--verify`. `shared` are those that the job has without it. */
export function verifyOptions<Row extends Item, Value>(
  job: Job,
  shared: NodeFetchAllOptions<Row, Value>,
): FetchAllOptions<Row, Value> {
  const { verify: template = "", foundIf, verifyAfter, rate, concurrency } = job.options;
  if (!foundIf) return {};
  const { headers, tls, timeoutMs, idleTimeoutMs } = shared;
  const ownSecrets = secretsOfLookup(template);
  // Lookups count towards --rate.
  const throttle = rate ? createThrottle({ ...(shared.throttle as ThrottleOptions), concurrency }) : undefined;
  const sharedHeaders: FetchAllOptions["headers"] =
    typeof headers === "function" ? async (context) => forLookup(await headers(context)) : forLookup(headers);

  async function verify(row: Row, { signal }: { signal: AbortSignal }): Promise<boolean> {
    const lookup = row.lookup as Lookup;
    const { url, wanted } = lookup;
    const isSameOrigin = new URL(url).origin === new URL(row.url).origin;
    const own = takeCredentials(url);
    const request = {
      url: own?.url ?? url,
      redirect: "manual" as const,
      headers: {
        ...(isSameOrigin && forLookup(row.headers)),
        ...(own && { authorization: own.authorization }),
        // A cache may still hold the answer from before the write.
        "cache-control": "no-cache",
      },
    };
    const outcomes = await fetchAll([request], {
      headers: isSameOrigin ? sharedHeaders : undefined,
      maxAttempts: LOOKUP_ATTEMPTS,
      maxBodyBytes: MAX_BODY_BYTES,
      throttle: throttle ?? false,
      tls,
      timeoutMs,
      idleTimeoutMs,
      signal,
    }).toArray();
    const outcome = outcomes[0] as (typeof outcomes)[number];
    const { state, response } = outcome;
    if (response && (response.status === 404 || (state === "ok" && response.status < 300))) {
      const isFound = shows(response, foundIf as Condition, wanted);
      if (isFound && job.builder.isSharedLookup?.(lookup)) {
        throw new Error("another row has the same lookup, so what it found may be that row");
      }
      return isFound;
    }
    const { error } = resultOf(outcome, [...ownSecrets, ...(row.secrets ?? []), ...job.builder.secrets]);
    throw new Error(error ?? `HTTP ${response?.status}, and a lookup follows no redirect`);
  }
  return { verify, verifyAfterMs: verifyAfter, ...(throttle && { throttle }) };
}
