import { listen } from "@dogged/flaky";
import { serveJob } from "../../kit/process.js";

await serveJob(async (latencyMs: number) => {
  const server = await listen((_, response) => void setTimeout(() => response.end("ok"), latencyMs));
  return server.url;
});
