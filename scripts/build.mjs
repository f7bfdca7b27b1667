// node scripts/build.mjs [WORKSPACE...]
// Installs when the lockfile has changed, then builds the named workspaces with what they need, or all of them.
import { build, install } from "./workspaces.mjs";

try {
  install();
  build(process.argv.slice(2));
} catch (error) {
  // The command that failed has printed why, so a stack trace would only bury it.
  if (!("status" in error)) throw error;
  process.exitCode = error.status ?? 1;
}
