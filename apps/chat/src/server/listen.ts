import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createAdaptorServer } from "@hono/node-server";
import type { Hono } from "hono";

const LOOPBACK_NAME = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Serves `app`, and resolves once it is reachable at `url`. */
export async function listen(
  app: Pick<Hono, "fetch">,
  port: number,
  host: string,
): Promise<{ server: Server; url: string }> {
  const name = host.includes(":") ? `[${host}]` : host;
  // A site that points its own name at 127.0.0.1 could otherwise read a chat that is meant for this machine.
  const isForeign = (request: Request): boolean =>
    LOOPBACK_NAME.test(name) && !LOOPBACK_NAME.test(new URL(request.url).hostname);

  const server = createAdaptorServer({
    fetch: (request) =>
      isForeign(request) ? new Response(`Open ${name} instead`, { status: 403 }) : app.fetch(request),
    overrideGlobalObjects: false,
  }) as Server;
  await once(server.listen(port, host), "listening");
  return { server, url: `http://${name}:${(server.address() as AddressInfo).port}` };
}
