import { type Condition, parseCondition } from "../answer/condition.js";
import { Refusal } from "../errors.js";
import { type FlagGroup, flag } from "./group.js";
import { repeated } from "./values.js";

export interface AnswerOptions {
  okIf?: Condition[];
  failIf?: Condition[];
  retryIf?: Condition[];
}

const conditions = (name: string, help: string) =>
  flag(
    `${name} <condition>`,
    help,
    repeated((text) => parseCondition(text, name)),
  );

export const conditionsOf = ({ okIf = [], failIf = [], retryIf = [] }: AnswerOptions): Condition[] => [
  ...retryIf,
  ...failIf,
  ...okIf,
];

export const answerFlags: FlagGroup<AnswerOptions> = {
  heading: "Judging answers:",
  flags: () => [
    conditions("--ok-if", "it succeeded, such as body.status=done"),
    conditions("--fail-if", "it was refused, such as body.errors"),
    conditions("--retry-if", "it was not applied: slow down and send it again"),
  ],
  check(options) {
    const onItem = conditionsOf(options).find(({ path }) => path.root === "item");
    if (onItem && !("each" in options)) {
      throw new Refusal(`${onItem.source} needs --each to name an array. For the answer itself, start with body.`);
    }
  },
};
