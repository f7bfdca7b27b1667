// The APIs that report errors in the body of a 2xx answer.
import { type Fields, parseJson, textOf } from "./json.js";
import type { Answer, HeaderReader, Meaning, Question } from "./types.js";

const GRAPHQL_THROTTLED = ["THROTTLED", "RATE_LIMITED"];

export const SLACK_API = "https://slack.com/api/";

const SLACK_THROTTLED = ["ratelimited", "rate_limited"];

/** Slack's own faults. Some part of the operation may have succeeded first. */
const SLACK_FAULTS = ["internal_error", "fatal_error", "service_unavailable", "request_timeout"];

/** Whether the API is known to report errors in a 2xx answer, so that the status alone shows nothing. */
export const reportsErrorsInBody = (headers: HeaderReader, question: Question): boolean =>
  (question.graphql !== undefined || isSlack(headers, question)) &&
  // A subscription or a deferred result is a stream, which may never end.
  !/event-stream|multipart|ndjson/.test(headers.get("content-type") ?? "");

const isSlack = (headers: HeaderReader, { url }: Question): boolean =>
  url.startsWith(SLACK_API) || Boolean(headers.get("x-slack-req-id"));

/** The specification asks for a list, but some servers give one error, or a string. */
const errorsOf = (result: Fields | undefined): Fields[] => [result?.errors || []].flat();

/** How long Shopify's bucket of query cost takes to hold enough for the query that it refused. */
function refillMs(cost: Fields | undefined): number | undefined {
  const missing = Number(cost?.requestedQueryCost) - Number(cost?.throttleStatus?.currentlyAvailable);
  const ms = (missing / Number(cost?.throttleStatus?.restoreRate)) * 1000;
  return ms > 0 && ms < Infinity ? ms : undefined;
}

function meaningOfGraphql(json: Fields | undefined, operation: "query" | "mutation"): Meaning | undefined {
  const results = [json].flat();
  const errors = results.flatMap(errorsOf);
  if (errors.length === 0) return undefined;
  // A result has a `data` key, even if null, once execution has begun.
  const executed = results.some((result) => result?.data !== undefined);
  const throttled = errors.some((error) =>
    GRAPHQL_THROTTLED.includes(`${textOf(error?.extensions?.code ?? error?.type)}`),
  );
  return {
    applied: executed && operation === "mutation" ? "unknown" : "no",
    transient: throttled,
    load: throttled ? "refusal" : "success",
    retryAfterMs: throttled ? refillMs(json?.extensions?.cost) : undefined,
    reason: textOf(errors[0]?.message ?? errors[0]) ?? "The GraphQL result has errors",
  };
}

/** `ok: false` is proof only from Slack, which documents it. From another server it leaves a write unknown. */
function meaningOfNotOk(json: Fields | undefined, fromSlack: boolean): Meaning | undefined {
  if ((json?.ok as unknown) !== false) return undefined;
  const reason = textOf(json?.error) ?? "The answer says ok: false";
  if (SLACK_THROTTLED.includes(reason)) return { applied: "no", transient: true, load: "refusal", reason };
  if (SLACK_FAULTS.includes(reason)) return { applied: "unknown", transient: true, load: "failure", reason };
  return { applied: fromSlack ? "no" : "unknown", transient: false, load: "success", reason };
}

export function meaningOfSuccessDialect({ headers, body }: Answer, question: Question): Meaning | undefined {
  if (body === undefined) {
    if (!reportsErrorsInBody(headers, question)) return undefined;
    const reason = "The body, where this API reports errors, could not be checked";
    return { applied: "unknown", transient: false, load: "success", reason };
  }
  // Searching is far cheaper than parsing, and most answers hold neither word.
  if (question.graphql)
    return body.includes('"errors"') ? meaningOfGraphql(parseJson(body), question.graphql) : undefined;
  return /"ok"\s*:\s*false/.test(body) ? meaningOfNotOk(parseJson(body), isSlack(headers, question)) : undefined;
}
