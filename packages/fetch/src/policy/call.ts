import type { Ticket } from "@dogged/throttle";
import type { Body } from "../request/body.js";
import { type HeaderMap, KEY } from "../request/header-map.js";
import type { Policy } from "./options.js";
import type { State } from "./types.js";

/** A request's own parts, before the policy is applied. */
export interface Parts {
  url: string;
  method: string | undefined;
  headers: HeaderMap;
  body: Body | undefined;
  repeatable: boolean | undefined;
  redirect: RequestRedirect | undefined;
}

/** One request, through all its attempts. It is also its own ticket at the throttle, whose `signal` ends any wait. */
export interface Call<Response = unknown> extends Parts, Ticket {
  method: string;
  repeatable: boolean;
  /** It changes something, so losing its answer matters. */
  write: boolean;
  /** It has an Idempotency-Key. */
  keyed: boolean;
  /** What `timeoutMs` defaults to. Writes get longer, because giving up on one makes it unknown. */
  patienceMs: number;
  /** Which token its last attempt carried. */
  token: unknown;
  attempts: number;
  state: State;
  /** From the last attempt. */
  response: Response | undefined;
  /** Boxed, since anything can be thrown. */
  failure: { error: unknown } | undefined;
}

// Pages served over plain HTTP have no randomUUID.
const newKey = (): string => crypto.randomUUID?.() ?? crypto.getRandomValues(new Uint32Array(4)).join("-");

export function createCall<Response>(
  parts: Parts,
  policy: Policy,
  key: string,
  args: readonly unknown[],
  signal: AbortSignal | undefined,
): Call<Response> {
  const { headers } = parts;
  const method = parts.method?.toUpperCase() ?? "GET";
  const safe = /^(GET|HEAD|OPTIONS|TRACE|QUERY)$/.test(method);
  const idempotent = safe || /^(PUT|DELETE)$/.test(method);
  if (policy.idempotencyKey && !idempotent) headers[KEY] ||= policy.fixedHeaders[KEY] || newKey();
  const keyed = !!(headers[KEY] ?? policy.fixedHeaders[KEY]);
  const marked = parts.repeatable ?? policy.repeatable;
  const repeatable = marked === undefined ? idempotent || keyed : marked === true;
  return {
    url: parts.url,
    method,
    headers,
    body: parts.body,
    redirect: parts.redirect,
    repeatable,
    // A POST marked repeatable is a query, such as a search.
    write: !(repeatable && (safe || (marked && method === "POST" && !keyed))),
    keyed,
    patienceMs: safe ? 60_000 : 300_000,
    key,
    args,
    unrepeatable: !repeatable,
    maxWaitMs: policy.maxWaitMs,
    signal,
    token: undefined,
    attempts: 0,
    state: "unsent",
    response: undefined,
    failure: undefined,
  };
}
