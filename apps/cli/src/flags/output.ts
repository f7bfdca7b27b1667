import { type Path, parsePath } from "../answer/path.js";
import { Refusal } from "../errors.js";
import { quote } from "../input/row.js";
import { type FlagGroup, flag } from "./group.js";

/** A column of the output that is taken from each answer. */
export interface PickedColumn {
  name: string;
  path: Path;
}

export interface OutputOptions {
  /** A path. Without one, results go to standard output. */
  output?: string;
  pick?: PickedColumn[];
  verbose?: boolean;
  quiet?: boolean;
}

function pick(text: string, earlier: PickedColumn[] = []): PickedColumn[] {
  const at = text.indexOf("=");
  const path = parsePath(text.slice(at + 1).trim(), "--pick");
  const name = text.slice(0, Math.max(at, 0)).trim();
  if (!name)
    throw new Refusal(`--pick needs a name for the column, as in ${path.steps.at(-1) ?? "answer"}=${path.source}`);
  if (earlier.some((column) => column.name === name)) {
    throw new Refusal(`--pick names the column ${quote(name)} twice. Give each its own name.`);
  }
  return [...earlier, { name, path }];
}

export const outputFlags: FlagGroup<OutputOptions> = {
  heading: "Output:",
  flags: () => [
    flag("-o, --output <file>", "write .jsonl, .json, .csv, .tsv or .xlsx, and resume"),
    flag("--pick <name=path>", "a column from each answer, in place of its body", pick),
    flag("-v, --verbose", "print each request and answer's headers"),
    flag("-q, --quiet", "print no progress or summary").conflicts("verbose"),
  ],
  check(options) {
    if (/\.(xls[mb]?|ods)$/i.test(options.output ?? "")) throw new Refusal("for a workbook, end -o with .xlsx");
    const ofItem = options.pick?.find(({ path }) => path.root === "item");
    if (ofItem && !("each" in options)) {
      throw new Refusal(`${ofItem.path.source} needs --each to name an array. For the answer itself, start with body.`);
    }
  },
};
