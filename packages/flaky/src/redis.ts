// The real Redis, on a free loopback port.
import { type ChildProcess, spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort, kill, printed } from "./processes.js";

export interface RedisOptions {
  /** Its data survives a crash. */
  persistent?: boolean;
  /** It is a node of a cluster that has yet to be formed. */
  cluster?: boolean;
}

export interface RedisServer {
  readonly connection: { host: string; port: number };
  /** The port that other nodes of a cluster reach it on. */
  readonly busPort: number;
  /** Starts it again after a crash. */
  start(): Promise<void>;
  crash(): Promise<void>;
  /** Stops it from answering, with its connections open, and returns the function that lets it go on. */
  freeze(): () => void;
  stop(): Promise<void>;
}

export async function startRedis({ persistent = false, cluster = false }: RedisOptions = {}): Promise<RedisServer> {
  const [port, busPort] = await Promise.all([freePort(), freePort()]);
  const dir = mkdtempSync(join(tmpdir(), "dogged-redis-"));
  const args = ["--bind", "127.0.0.1", "--port", `${port}`, "--dir", dir, "--save", ""];
  if (persistent) args.push("--appendonly", "yes", "--appendfsync", "always");
  if (cluster) args.push("--cluster-enabled", "yes", "--cluster-port", `${busPort}`);
  let child: ChildProcess;
  const start = (): Promise<void> => {
    child = spawn("redis-server", args, { stdio: ["ignore", "pipe", "inherit"] });
    return printed(child, "Ready to accept connections");
  };
  await start();
  return {
    connection: { host: "127.0.0.1", port },
    busPort,
    start,
    crash: () => kill(child),
    freeze() {
      child.kill("SIGSTOP");
      return () => child.kill("SIGCONT");
    },
    async stop() {
      await kill(child);
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
