import { Worker } from "node:worker_threads";
import { noop } from "@dogged/internal";

/** Kills this process once its parent is gone: `ppid` changes then, or on Windows signalling the parent throws. */
const WATCHDOG = `setInterval(() => {
  try {
    if (process.ppid === ${process.ppid} && process.kill(process.ppid, 0)) return;
  } catch {}
  process.kill(process.pid, "SIGKILL");
}, 1000)`;

/** Makes a worker process live as long as its parent: no longer, and no shorter. */
export function followParent(): void {
  // Open handles of the tasks' module must not keep it alive.
  process.on("disconnect", () => process.exit());
  // A task that never yields would block that event, so a thread watches too.
  new Worker(WATCHDOG, { eval: true, execArgv: [], env: {} }).on("error", noop).unref();
  // Ctrl-C and a service manager signal the whole group, but the parent may want to finish its calls first.
  process.on("SIGINT", noop).on("SIGTERM", noop);
}
