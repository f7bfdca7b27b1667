import { Option } from "commander";

/** Flags that `--help` lists under one heading, with the checks that need more than one flag's value. */
export interface FlagGroup<Options> {
  heading: string;
  flags(): Option[];
  /** Throws a `Refusal` that names the fix. It runs before any file is opened. */
  check?(options: Options): void;
}

/** Turns a flag's text into its value. For a flag that can be repeated, `earlier` is the value so far. */
export type Parser<Value> = (text: string, earlier: Value) => Value;

export function flag<Value>(spelling: string, help: string, parse?: Parser<Value>): Option {
  const option = new Option(spelling, help);
  return parse ? option.argParser(parse) : option;
}

/** Makes `option` a further spelling of the flag that sets `field`. */
export const synonym = (field: string, option: Option): Option => Object.assign(option, { attributeName: () => field });
