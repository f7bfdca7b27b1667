import { Worker } from "bullmq";
import type { JobData } from "./protocol.js";

/**
 * BullMQ's worker, with a way out of `close()`. While Redis is away, `close()` may wait for ever: for a connection that
 * is still opening, or for a command that ioredis holds back to send again.
 */
export class QueueWorker extends Worker<JobData> {
  /** Stops the timers and the connection that keep the process alive, whether or not `close()` has got to them. */
  async release(): Promise<void> {
    const force = true;
    // A pause is the only public way to stop the timer that looks for stalled jobs.
    await Promise.all([this.pause(force), this.lockManager.close(), this.getBackend().close(force)]);
  }
}
