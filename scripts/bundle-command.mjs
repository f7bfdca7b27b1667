// Bundles the command, with all that it needs, as the root package's `dogged`. An install from git takes the root
// package alone, without its workspaces. It reads the sources, so that `npm install` does not wait for a full build.
import { rmSync } from "node:fs";
import { buildSync } from "esbuild";
import { sourceEntries } from "./workspaces.mjs";

rmSync("dist", { recursive: true, force: true });
buildSync({
  entryPoints: ["apps/cli/src/main.ts"],
  outdir: "dist",
  bundle: true,
  splitting: true,
  platform: "node",
  format: "esm",
  alias: Object.fromEntries(sourceEntries()),
  // Some dependencies are CommonJS, and require Node's own modules.
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  logLevel: "error",
});
