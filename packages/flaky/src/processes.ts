import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { listen } from "./listen.js";

/** A loopback port for a program that cannot take port 0 and report what it got. */
export async function freePort(): Promise<number> {
  const placeholder = await listen(() => {});
  await placeholder.close();
  return Number(new URL(placeholder.url).port);
}

/** Resolves when a child has printed `text`. */
export function printed(child: ChildProcess, text: string): Promise<void> {
  let output = "";
  return new Promise((resolve, reject) => {
    child.stdout?.on("data", (chunk) => {
      output += chunk;
      if (output.includes(text)) resolve();
    });
    child.on("error", reject).on("close", () => reject(new Error(`It ended before "${text}":\n${output}`)));
  });
}

export async function kill(child: ChildProcess): Promise<void> {
  if (child.kill("SIGKILL")) await once(child, "exit");
}
