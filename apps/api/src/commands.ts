import { inline, processes, threads } from "@dogged/offload";
import { bullmq, serve } from "@dogged/offload-bullmq";
import { draw } from "./draw.js";
import type { Flags } from "./flags.js";
import { createServer, SLOW_MODULE } from "./server.js";
import { recordTimeline } from "./timeline.js";

const QUEUE = "dogged-api";

/** The first signal lets the work finish. With the listener gone, a second of the same ends the process. */
function closeOnSignal(running: { close(): PromiseLike<unknown> }): void {
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => running.close());
}

export const commands: Record<Flags["command"], (flags: Flags) => Promise<void>> = {
  async serve({ plan, slowMs, workers, maxQueue, port, redis, giveUpMs }) {
    const plans = {
      inline,
      threads: () => threads({ workers }),
      processes: () => processes({ workers }),
      bullmq: () => bullmq({ connection: redis, queue: QUEUE, giveUpAfterMs: giveUpMs }),
    };
    const app = createServer(slowMs, { plan: plans[plan](), maxQueue });
    const url = await app.listen({ host: "127.0.0.1", port });
    closeOnSignal(app);
    console.log(`Serving with the ${plan} plan on ${url}`);
  },

  async timeline({ slowMs, workers }) {
    const under = (plan: string) => recordTimeline([`--plan=${plan}`, `--slow-ms=${slowMs}`, `--workers=${workers}`]);
    console.log(draw({ inline: await under("inline"), threads: await under("threads") }));
  },

  async worker({ redis, workers }) {
    closeOnSignal(await serve(SLOW_MODULE, { connection: redis, queue: QUEUE, plan: threads({ workers }) }));
    console.log(`Working on queue ${QUEUE}`);
  },
};
