import { start } from "../../kit/process.js";

/** Runs `work` beside a server of pages, batches and files, which is in a process of its own. */
export async function withJobServer(work: (origin: string) => Promise<void>): Promise<void> {
  const { report: origin, child } = await start<string>(new URL("server.js", import.meta.url), {});
  try {
    await work(origin);
  } finally {
    child.kill();
  }
}
