import type { RequestListener } from "node:http";
import { createServer } from "node:https";
import { listen } from "@dogged/flaky";
import { serveJob } from "../../kit/process.js";

export interface Guard {
  /** With these it speaks TLS, and asks for a client certificate that `ca` has signed. */
  tls?: { key: string; cert: string; ca: string };
}

/** A bearer token is the time at which it was made, in epoch seconds. */
const TOKEN_LIFE_MS = 3000;

let count = 0;

const handler: RequestListener = (request, response) => {
  const madeAt = Number(/^Bearer (\d+)$/.exec(request.headers.authorization ?? "")?.[1]) * 1000;
  request.resume().on("end", () => {
    if (Date.now() - madeAt > TOKEN_LIFE_MS) return void response.writeHead(401).end();
    response.setHeader("content-type", "application/json");
    response.end(`{"status":"saved","visit":{"id":${++count},"tags":["north","weekly"],"depth":1.25}}`);
  });
};

await serveJob(
  async ({ tls }: Guard) => (await listen(tls ? createServer({ ...tls, requestCert: true }, handler) : handler)).url,
);
