import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type FlakyOptions, startFlaky } from "@dogged/flaky";
import { test as base, vi } from "vitest";

/** The bundle that an install from git gets. It starts sooner than the package's own build, which recipes.test.ts runs. */
const MAIN = fileURLToPath(new URL("../../../dist/main.js", import.meta.url));

const NODE_FLAGS = ["--require", fileURLToPath(new URL("liftoff-only.cjs", import.meta.url))];

export const parseLines = (text: string) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export const until = (condition: () => unknown) => vi.waitUntil(condition, { timeout: 50_000, interval: 10 });

/** A promise for a handler to wait on, until the test opens it. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

interface Extras {
  env?: Record<string, string>;
  /** Shell commands to run first, in the same process. */
  shell?: string;
  /** Off unless asked for: on a busy machine any GET may seem to stall, and its copy would spoil a count of requests. */
  hedge?: boolean;
}

function createSandbox(folder: string, cleanups: (() => unknown)[]) {
  const path = (name: string) => join(folder, name);
  const read = (name: string) => readFileSync(path(name), "utf8");

  function start(args: string[], { env, shell, hedge }: Extras = {}) {
    const node = [process.execPath, ...NODE_FLAGS, MAIN, ...(hedge ? [] : ["--no-hedge"]), ...args];
    const [command, ...rest] = shell ? ["sh", "-c", `${shell}; exec "$@"`, "sh", ...node] : node;
    const child = spawn(command, rest, { cwd: folder, env: { ...process.env, ...env } });
    cleanups.push(() => child.kill("SIGKILL"));
    const seen = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text) => {
        seen[name] += text;
      });
    }
    child.stdin.on("error", () => {});
    const ended = once(child, "close").then(([code]) => ({ code, ...seen }));
    return { child, seen, ended };
  }

  return {
    path,
    read,
    start,
    write: (name: string, content: string | Uint8Array) => writeFileSync(path(name), content),
    results: (name = "out.jsonl") => parseLines(read(name)),
    run(args: string[], extras: Extras & { stdin?: string | Uint8Array } = {}) {
      const { child, ended } = start(args, extras);
      child.stdin.end(extras.stdin);
      return ended;
    },
    async kill({ child, ended }: ReturnType<typeof start>) {
      child.kill("SIGKILL");
      await ended;
    },
    async serve(options?: FlakyOptions) {
      const server = await startFlaky(options);
      cleanups.push(() => server.close());
      return server;
    },
  };
}

export type Sandbox = ReturnType<typeof createSandbox>;

/** Each test gets a folder of its own, in which it runs the built command. */
export const test = base.extend<{ box: Sandbox }>({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's dependencies from this pattern.
  async box({}, use) {
    const folder = mkdtempSync(join(tmpdir(), "dogged-test-"));
    const cleanups: (() => unknown)[] = [];
    await use(createSandbox(folder, cleanups));
    for (const cleanup of cleanups) await cleanup();
    rmSync(folder, { recursive: true, force: true });
  },
});
