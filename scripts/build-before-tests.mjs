// Vitest's global set-up. Tests that start a process, a worker or a browser run dist/, which must match the sources.
import { build, run } from "./workspaces.mjs";

function buildAll() {
  build();
  run("node scripts/bundle-command.mjs");
}

/** @param {import("vitest/node").TestProject} project */
export function setup(project) {
  buildAll();
  project.onTestsRerun(buildAll);
}
