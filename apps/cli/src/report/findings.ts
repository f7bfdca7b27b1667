import { type Answer, answerOfResult } from "../answer/answer.js";
import { errorCondition } from "../answer/error-field.js";
import { type Path, walk } from "../answer/path.js";
import { type AnswerOptions, conditionsOf } from "../flags/answers.js";
import type { OutputOptions } from "../flags/output.js";
import type { PageOptions } from "../flags/pages.js";
import { quoteAll } from "../input/row.js";
import { isObject, parse } from "../json.js";
import { isTable } from "../output/format.js";
import { arraysIn } from "../pages/each.js";
import type { Result } from "../result.js";
import { number } from "./words.js";

/** Spares most bodies the parsing. */
const MAY_CARRY_ERRORS = /"(?:errors?|Errors?)"\s*:(?!\s*(?:null|false|""|\[\s*\]))|:\s*(?:false|"error"|"fail)/;

/** The flags that would catch an error in an answer that passed as ok, if the answer has one. */
function flagsToCatch(result: Result, isBatch: boolean): string | undefined {
  const { body = "", bodyType, item } = result;
  const ownError = isBatch && item && MAY_CARRY_ERRORS.test(item) && errorCondition(parse(item), "item");
  if (ownError) return `--fail-if ${ownError}`;
  if (bodyType !== "json" || !MAY_CARRY_ERRORS.test(body)) return undefined;
  const answer = answerOfResult(result).body();
  const error = errorCondition(answer, "body");
  if (!isBatch) return error && `--fail-if ${error}`;
  for (const { path, elements } of arraysIn(answer)) {
    const inElement = elements.map((element) => errorCondition(element, "item")).find(Boolean);
    if (inElement) return `--each ${path} --fail-if ${inElement}`;
  }
  // A condition on the body would also fail the rows of the batch that were applied.
  return error && "--each PATH and --fail-if item.NAME";
}

/** Says what an answer has at the last step of `path` that leads anywhere. */
function nearestFields({ root, steps }: Path, answer: Answer): string {
  if (root !== "body" && root !== "item") return "";
  if (root === "body" && walk(answer.item, steps) !== undefined)
    return ` The first element has item.${steps.join(".")}.`;
  const start = root === "body" ? answer.body() : answer.item;
  for (let length = steps.length - 1; length >= 0; length--) {
    const value = walk(start, steps.slice(0, length));
    const place = [root, ...steps.slice(0, length)].join(".");
    if (isObject(value)) return ` In the first, ${place} has ${quoteAll(Object.keys(value)) || "no fields"}.`;
    if (Array.isArray(value))
      return ` In the first, ${place} is an array of ${value.length}, which starts at ${place}.0.`;
  }
  return "";
}

const answers = (count: number): string => (count === 1 ? "1 ok answer" : `${number(count)} ok answers`);

/** Notices what the states of the rows would hide: a mistyped path, and answers that are ok only by their status. */
export class Findings {
  /** The paths of `--pick` and the conditions that no answer has had so far. */
  #unseen: Path[];
  #example: { answer: Answer; isOk: boolean } | undefined;
  readonly #isUnjudged: boolean;
  readonly #isBatch: boolean;
  readonly #showsLocation: boolean;
  /** How many ok answers each suggestion would catch. */
  readonly #suggested = new Map<string, number>();
  #lastBody: string | undefined;
  #multiStatus = 0;
  #accepted = 0;
  /** Writes that were applied, though their answer was cut short, could not be saved or lacks the array of `--each`. */
  #incomplete: { count: number; error: string } | undefined;

  constructor(options: AnswerOptions & OutputOptions & PageOptions) {
    const { pick = [], okIf = [], failIf = [], output = "" } = options;
    // A job that is never throttled has no answer with the path of `--retry-if`, and nothing is wrong.
    const paths = [...pick, ...okIf, ...failIf].map(({ path }) => path);
    this.#unseen = [...new Map(paths.map((path) => [path.source, path])).values()];
    this.#isUnjudged = conditionsOf(options).length === 0;
    this.#isBatch = options.batch !== undefined;
    this.#showsLocation = !isTable(output) || pick.some(({ path }) => path.source.toLowerCase() === "header.location");
  }

  add(result: Result): void {
    if (result.status === undefined) return;
    const isOk = result.state === "ok";
    if (this.#unseen.length > 0) {
      const answer = answerOfResult(result);
      if (!this.#example || (isOk && !this.#example.isOk)) this.#example = { answer, isOk };
      this.#unseen = this.#unseen.filter((path) => path.read(answer) === undefined);
    }
    if (!isOk) return;
    if (result.error !== undefined && !result.stale) {
      this.#incomplete ??= { count: 0, error: result.error };
      this.#incomplete.count++;
    }
    if (result.status === 202 && result.headers?.location !== undefined) this.#accepted++;
    if (!this.#isUnjudged) return;
    if (result.status === 207) this.#multiStatus++;
    // The rows of a batch share one answer, which counts once.
    const isSameAnswer = this.#isBatch && result.item === undefined && result.body === this.#lastBody;
    this.#lastBody = result.body;
    const flags = isSameAnswer ? undefined : flagsToCatch(result, this.#isBatch);
    if (flags) this.#suggested.set(flags, (this.#suggested.get(flags) ?? 0) + 1);
  }

  lines(): string[] {
    const example = this.#example?.answer;
    const lines = example
      ? this.#unseen.map((path) => `No answer has ${path.source}.${nearestFields(path, example)}`)
      : [];
    if (this.#incomplete) {
      lines.push(`${answers(this.#incomplete.count)} could not be read in full. The first: ${this.#incomplete.error}`);
    }
    for (const [flags, count] of this.#suggested) {
      lines.push(`${answers(count)} carried errors. To count such rows as failed, pass ${flags}`);
    }
    if (this.#multiStatus > 0) {
      lines.push(
        `${answers(this.#multiStatus)} had the status 207, so parts may have failed. Say what success is, such as --ok-if ${this.#isBatch ? "item" : "body.0"}.status=200`,
      );
    }
    if (this.#accepted > 0 && !this.#showsLocation) {
      lines.push(
        `${answers(this.#accepted)} had the status 202, so the work is still to be done. To see where, add --pick location=header.location`,
      );
    }
    return lines;
  }
}
