import { Refusal } from "../errors.js";
import { type FlagGroup, flag } from "./group.js";

export interface OutputOptions {
  /** A path. Without one, results go to standard output. */
  output?: string;
}

export const outputFlags: FlagGroup<OutputOptions> = {
  heading: "Output:",
  flags: () => [flag("-o, --output <file>", "write JSON Lines, .csv or .tsv, and resume")],
  check({ output = "" }) {
    if (/\.(xlsx?|ods)$/i.test(output)) throw new Refusal("-o writes no workbooks; name a .csv file");
  },
};
