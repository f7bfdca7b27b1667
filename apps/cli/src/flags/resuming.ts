import { Refusal } from "../errors.js";
import { type FlagGroup, flag } from "./group.js";
import type { OutputOptions } from "./output.js";
import { invalid } from "./values.js";

export interface ResumingOptions {
  retry?: string[];
  sendEdited?: boolean;
  restart?: boolean;
}

function states(text: string, earlier: string[] = []): string[] {
  const all = [...earlier, ...text.split(",")];
  return all.every((state) => state === "failed" || state === "unknown")
    ? all
    : invalid("failed or unknown. For a count, use --max-attempts");
}

export const resumingFlags: FlagGroup<ResumingOptions & OutputOptions> = {
  heading: "Resuming:",
  flags: () => [
    flag("--retry <state>", "also send the failed or the unknown rows again", states),
    flag("--send-edited", "send edited rows whose id was already written"),
    flag("--restart", "forget earlier runs and send every row").conflicts(["retry", "sendEdited"]),
  ],
  check({ output, retry, restart, sendEdited }) {
    if (!output && (retry || restart || sendEdited)) {
      throw new Refusal("--retry, --restart and --send-edited need the -o of the earlier run");
    }
  },
};
