// Vitest's global set-up. Tests that start a process, a worker or a browser run dist/, which must match the sources.
import { build } from "./workspaces.mjs";

/** @param {import("vitest/node").TestProject} project */
export function setup(project) {
  build();
  project.onTestsRerun(() => build());
}
