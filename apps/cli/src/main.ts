#!/usr/bin/env node
import { runCli } from "./cli.js";

// A closed pipe must not crash the process. A job notices by itself when its results cannot be written.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const code = await runCli(process.argv.slice(2));
// Standard input may still be open, and would keep the process alive.
process.stderr.write("", () => process.stdout.write("", () => process.exit(code)));
