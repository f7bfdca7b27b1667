import { listen, seededRandom } from "@dogged/flaky";
import { headersOf, ModelServer, RESET, type Scenario } from "@dogged/simulator";
import { serveJob } from "../../kit/process.js";

// Serves a scenario on loopback. `/7` answers "7", and `/refused` says how many requests it has turned away.
await serveJob(async (scenario: Scenario) => {
  let startedAt: number | undefined;
  const clock = {
    now: () => performance.now() - (startedAt ?? 0),
    after: (ms: number, callback: () => void) => void setTimeout(callback, ms),
  };
  const model = new ModelServer(scenario, clock, seededRandom(1));
  const { url } = await listen((request, response) => {
    const item = request.url?.slice(1);
    if (item === "refused") return void response.end(String(model.refused));
    startedAt ??= performance.now();
    model.handle(Number(item), (reply) => {
      if (reply.status === RESET) request.socket.resetAndDestroy();
      else response.writeHead(reply.status, headersOf(reply)).end(reply.status === 200 ? item : "no");
    });
  });
  return url;
});
