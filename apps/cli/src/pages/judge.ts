import type { BufferedResponse } from "@dogged/fetch";
import { type Answer, answerOfResponse } from "../answer/answer.js";
import { errorCondition } from "../answer/error-field.js";
import { asksAgain, createJudge, type Judge } from "../answer/judge.js";
import type { Options } from "../options.js";
import { isWrite } from "../request/build.js";
import { elementsOf, noArray } from "./each.js";

const answers = new WeakMap<BufferedResponse, Answer>();

/** A page is judged, and then read for its items and the next page. They share one parse. */
export function answerOfPage(page: BufferedResponse): Answer {
  const answer = answers.get(page) ?? answerOfResponse(page);
  answers.set(page, answer);
  return answer;
}

/** Why a 2xx answer is not the list that was asked for. Taken as empty, it would cut the output short with no error. */
function flawOf(answer: Answer, { each, next = "" }: Options, isAccepted: boolean): string | undefined {
  const elements = each && elementsOf(each, answer);
  if (each && !elements) return noArray(each, answer);
  if (elements?.length || isAccepted || answer.status === 204) return undefined;
  const body = answer.body();
  if (typeof body === "string" && next.includes("{body.")) return "The answer is not JSON, so it names no next page";
  const error = errorCondition(body, "body");
  return error && `The answer has ${error} (to accept that, pass --ok-if status=${answer.status})`;
}

/** The judge of the conditions, which under `--each` or `--next` also fails a read whose answer is not a list. */
export function createListJudge(options: Options): Judge | undefined {
  const judge = createJudge(options);
  if (options.batch || (!options.each && options.next === undefined)) return judge;
  return (response, sent) => {
    const verdict = judge?.(response, sent);
    // A listing may be read by POST.
    const write = isWrite(sent.method) && options.next === undefined;
    if (write || response.status >= 300 || (verdict && verdict.kind !== "ok")) return verdict;
    const answer = options.next === undefined ? answerOfResponse(response) : answerOfPage(response);
    const reason = flawOf(answer, options, verdict !== undefined);
    return reason && !asksAgain(response, sent) ? { kind: "failed", reason } : verdict;
  };
}
