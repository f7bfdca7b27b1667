import { listen } from "@dogged/flaky";
import express from "express";
import { type Options, rateLimit } from "express-rate-limit";
import { serveJob } from "../../kit/process.js";

export interface Service {
  latencyMs: number;
  express?: Partial<Options> | undefined;
}

// `/7` answers "7" after a delay, behind express-rate-limit if its options are given.
await serveJob(async ({ latencyMs, express: options }: Service) => {
  const app = express();
  if (options) app.use(rateLimit(options));
  app.get("/:item", (request, response) => void setTimeout(() => response.end(request.params.item), latencyMs));
  return (await listen(app)).url;
});
