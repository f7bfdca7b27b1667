import { readFlags, USAGE } from "./flags.js";

try {
  const flags = readFlags(process.argv.slice(2));
  if (flags.help) console.log(USAGE);
  // Loaded late, so that help and a mistyped flag need not wait for Fastify and BullMQ.
  else await (await import("./commands.js")).commands[flags.command](flags);
} catch (error) {
  console.error(`${(error as Error).message}\nSee --help.`);
  process.exitCode = 1;
}
