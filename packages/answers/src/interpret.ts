import { errorNeedsBody, meaningOfErrorDialect } from "./error-dialects.js";
import { decimal } from "./header-values.js";
import { parseJson } from "./json.js";
import { loneResetMs, readBucket, readQuota } from "./quota.js";
import { retryAfterMs, shouldRetry } from "./retry-advice.js";
import { meaningOfStatus } from "./status.js";
import { meaningOfSuccessDialect, reportsErrorsInBody } from "./success-dialects.js";
import type { Answer, HeaderReader, Meaning, Question, Quota } from "./types.js";

/** The most of a body that is read only in order to judge it. */
export const INSPECTED_BYTES = 65_536;

const mayFit = (headers: HeaderReader): boolean => !(decimal(headers.get("content-length")) > INSPECTED_BYTES);

/** Whether `interpret` must be given the body of this answer. */
export function needsBody(status: number, headers: HeaderReader, question: Question): boolean {
  if (status >= 300) return errorNeedsBody(status, question) && mayFit(headers);
  // Any server may answer a write with `ok: false`, but looking for it is worth no waiting.
  return reportsErrorsInBody(headers, question) || Boolean(question.write && question.buffered && mayFit(headers));
}

function meaningOfError({ status, headers, body }: Answer, question: Question, quota: Quota | undefined): Meaning {
  const askedToWait = retryAfterMs(headers) !== undefined;
  const text = body ?? "";
  const byStatus = meaningOfStatus(status, askedToWait, question.keyed);
  const quotaSpent = quota?.remaining === 0;
  const meaning = meaningOfErrorDialect(status, { headers, text, json: parseJson(text), quotaSpent }) ?? byStatus;
  // With a `Retry-After`, the proof does not rest on the page.
  if (meaning.imitable && askedToWait) meaning.imitable = false;
  // The server may say whether another attempt would help. That does not make one safe.
  if (!meaning.fatal) meaning.transient = shouldRetry(headers) ?? meaning.transient;
  return meaning;
}

/** The wait that an answer asks for: its `Retry-After`, or else the time until a spent quota is refilled. */
export function waitMs(status: number, headers: HeaderReader, quota = readQuota(headers)): number | undefined {
  const asked = retryAfterMs(headers);
  if (asked) return asked;
  if (quota) return (quota.remaining === 0 && quota.resetMs) || undefined;
  return (status === 429 && loneResetMs(headers)) || undefined;
}

/** What an answer says about its request and about the server: by the first dialect that it speaks, or by its status. */
export function interpret(answer: Answer, question: Question): Meaning {
  const { status, headers } = answer;
  const dialect = status < 300 ? meaningOfSuccessDialect(answer, question) : undefined;
  const plain = status < 400 && !dialect;
  const quota = plain && question.unthrottled ? undefined : readQuota(headers);
  const meaning = plain ? meaningOfStatus(status, false) : (dialect ?? meaningOfError(answer, question, quota));
  if (!plain) meaning.retryAfterMs = waitMs(status, headers, quota) ?? meaning.retryAfterMs;
  if (quota && quota.resetMs >= 0) meaning.quota = quota;
  if (quota || !plain) meaning.bucket = readBucket(headers);
  return meaning;
}
