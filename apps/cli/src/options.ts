import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { Refusal } from "./errors.js";
import { type FlagGroup, flag } from "./flags/group.js";
import { type InputOptions, inputFlags } from "./flags/input.js";
import { type OutputOptions, outputFlags } from "./flags/output.js";
import { type RequestOptions, requestFlags } from "./flags/request.js";
import { type ResumingOptions, resumingFlags } from "./flags/resuming.js";
import { type SendingOptions, sendingFlags } from "./flags/sending.js";

export type { Rate } from "./flags/sending.js";

export interface Options extends InputOptions, RequestOptions, SendingOptions, OutputOptions, ResumingOptions {
  demo?: boolean;
}

/** In the order that `--help` lists them. */
const GROUPS: FlagGroup<Options>[] = [requestFlags, outputFlags, sendingFlags, resumingFlags, inputFlags];

const EXAMPLES = `
Examples:
  dogged urls.txt
  dogged stations.csv --url 'https://example.org/stations/{id}' -o readings.csv
  dogged visits.xlsx -X POST --url https://example.org/visits --id visit_id \\
    -H 'Authorization: Bearer {env:TOKEN}' -o results.jsonl
  cat requests.jsonl | dogged -

Exit code: 0 all ok, 1 some not, 2 bad usage or input, 130 interrupted.`;

function createCommand(): Command {
  const command = new Command("dogged")
    .description(manifest.description)
    .argument("[file]", "URLs, JSON Lines of requests, or rows (CSV, TSV, JSON, xlsx); - reads standard input");
  for (const { heading, flags } of GROUPS) {
    for (const option of flags()) command.addOption(option.helpGroup(heading));
  }
  return (
    command
      .optionsGroup("Other:")
      .addOption(
        flag("--demo", "run a job against a built-in, misbehaving server").conflicts(["url", "output", "header"]),
      )
      .version(manifest.version, "-V, --version", "print the version")
      .helpOption("-h, --help", "print this help")
      .addHelpText("after", EXAMPLES)
      // A mistyped option or a stray argument may hold a token, so neither is echoed whole.
      .configureOutput({ outputError: (text, write) => write(text.replace(/(unknown option '[^=']*)=.*'/, "$1'")) })
      .exitOverride()
  );
}

/** Throws a `Refusal`, or a `CommanderError` once it has printed the help, the version or what is wrong. */
export function parseOptions(args: string[]): Options {
  const command = createCommand().parse(args, { from: "user" });
  if (args.length === 0) command.help({ error: true });

  const options = { ...command.opts<Omit<Options, "input">>(), input: command.args[0] ?? "" };
  if (!options.input === !options.demo) throw new Refusal("give a file, - for standard input, or --demo");
  if (options.output === "-") options.output = undefined;
  for (const group of GROUPS) group.check?.(options);
  return options;
}
