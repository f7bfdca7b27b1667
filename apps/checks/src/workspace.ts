import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../../..", import.meta.url));

export interface Manifest {
  name: string;
  version: string;
  /** Its folder, from the root. */
  location: string;
  private?: boolean;
  bin?: Record<string, string>;
}

// `npm run` passes on its own settings, such as which project it is in, and they would override a scratch project's.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_config_(local_)?prefix$/.test(name)),
);

/** Runs a program and gives its output. If it fails, so does this, with all that it printed. */
export function run(cwd: string, program: string, ...args: string[]): string {
  try {
    return execFileSync(program, args, { cwd, env, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 26 });
  } catch (error) {
    const { message, stdout } = error as Error & { stdout?: string };
    throw new Error(`${message}\n${stdout ?? ""}`);
  }
}

/** The path of a program that this repository installs. */
export const tool = (name: string): string => join(root, "node_modules/.bin", name);

/** The workspaces that go to npm: all that are not private. */
export const published = (): Manifest[] =>
  (JSON.parse(run(root, "npm", "query", ".workspace")) as Manifest[]).filter((manifest) => !manifest.private);

/** The files that match `patterns`, as paths from the root, committed or not. Ignored files are left out. */
export const listFiles = (...patterns: string[]): string[] =>
  run(root, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", ...patterns)
    .split("\0")
    .filter((path) => path && existsSync(join(root, path)));

export const read = (...path: string[]): string => readFileSync(join(...path), "utf8");

/** Writes files into `folder`, objects as JSON. */
export function write(folder: string, files: Record<string, string | object>): string {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return folder;
}

const scratches: string[] = [];
process.on("exit", () => {
  for (const folder of scratches) rmSync(folder, { recursive: true, force: true });
});

/** An empty folder, which is removed at exit. */
export function scratch(parent = tmpdir()): string {
  const folder = mkdtempSync(join(parent, "dogged-check-"));
  scratches.push(folder);
  return folder;
}
