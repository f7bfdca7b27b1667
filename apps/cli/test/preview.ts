import { Refusal } from "../src/errors.js";
import { readRows } from "../src/input/read.js";
import { parseOptions } from "../src/options.js";
import { createBuilder } from "../src/request/build.js";
import type { Sandbox } from "./dogged.js";

/** The requests that a file and flags make, or the message that refuses them. It is `--dry-run` with no new process. */
export async function preview(box: Sandbox, name: string, content: string | Uint8Array, args: string[]) {
  box.write(name, content);
  const requests = [];
  try {
    const options = parseOptions([box.path(name), ...args]);
    const builder = createBuilder(options);
    for await (const rows of readRows(options, builder.wanted)) {
      for (const row of rows) requests.push(JSON.parse(builder.build(row).preview()));
    }
  } catch (error) {
    if (error instanceof Refusal) return { requests: [], refusal: error.message };
    throw error;
  }
  return { requests };
}
