import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { sourceEntries } from "./scripts/workspaces.mjs";

/** These start workers from a file beside their built entry, so they cannot run from their sources. */
const BUILT_ONLY = ["@dogged/offload", "@dogged/offload-bullmq"];

/** Most tests wait for a server or a process, so a small machine is best used with more files than cores. */
const MIN_FILES_AT_ONCE = 6;

export default defineConfig({
  resolve: {
    alias: sourceEntries()
      .filter(([name]) => !BUILT_ONLY.includes(name))
      .map(([name, path]) => ({ find: new RegExp(`^${name}$`), replacement: path })),
  },
  test: {
    include: ["{packages,apps}/*/src/**/*.test.ts"],
    globalSetup: "scripts/build-before-tests.mjs",
    maxWorkers: Math.max(MIN_FILES_AT_ONCE, availableParallelism()),
    typecheck: {
      enabled: true,
      include: ["packages/*/src/**/*.test-d.ts"],
      tsconfig: "tsconfig.type-tests.json",
    },
    // Leak tests collect garbage on demand.
    execArgv: ["--expose-gc"],
    // These only guard against hangs: no test asserts on speed.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 60_000 } },
  },
});
