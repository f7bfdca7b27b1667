import type { ChildProcess } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { listen } from "./listen.js";

/**
 * Systems hand out ports from 32768 up, to servers that ask for port 0 and to outgoing connections. One of those could
 * take a port of that range while it stands free, so these ports lie below it.
 */
const FREE_PORTS = { from: 12_000, below: 32_768 };

/** A loopback port that nothing listens on: for a program that cannot take port 0, or for a server that is down. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(FREE_PORTS.from, FREE_PORTS.below);
    try {
      await (await listen(() => {}, port)).close();
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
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
