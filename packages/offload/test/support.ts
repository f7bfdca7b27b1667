import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished, vi } from "vitest";

export const TASKS = new URL("./tasks.js", import.meta.url);

export const eventually = (assertion) => vi.waitFor(assertion, { timeout: 40_000, interval: 10 });

/** The error that a promise rejects with. */
export const failure = (promise) =>
  promise.then(
    (value) => Promise.reject(new Error(`Expected a failure, but got ${value}`)),
    (error) => error,
  );

/** Files through which a test watches and releases the `hold` task, wherever that runs. A concurrent test passes its context. */
export function stage(test = { onTestFinished }) {
  const folder = mkdtempSync(join(tmpdir(), "dogged-offload-"));
  test.onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const log = join(folder, "log");
  const until = join(folder, "go");
  const lines = () => (existsSync(log) ? readFileSync(log, "utf8").split("\n").slice(0, -1) : []);
  return {
    folder,
    log,
    lines,
    held: (label, more = {}) => ({ log, label, until, ...more }),
    free: (label) => ({ log, label }),
    started: (label) => eventually(() => lines().includes(label) || Promise.reject(new Error(`${label} never ran`))),
    release: () => writeFileSync(until, ""),
  };
}

/** Runs an ES module in a new Node process, which must end by itself. */
export const runScript = (source, flags = []) =>
  promisify(execFile)(process.execPath, [...flags, "--input-type=module", "-e", source], {
    cwd: import.meta.dirname,
    timeout: 50_000,
  });
