import type { IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { listen } from "./listen.js";
import { createService } from "./service.js";
import type { Fault, Flaky, FlakyOptions, Reply, Seen } from "./types.js";

/** Under `cut` and `stall`, only half of the body is sent. */
function send(response: ServerResponse, { status = 200, headers, body = "" }: Reply, fault?: Fault): void {
  const raw = typeof body === "string" || body instanceof Uint8Array;
  const bytes = Buffer.from(raw ? body : JSON.stringify(body));
  response.writeHead(status, {
    ...(!raw && { "content-type": "application/json" }),
    "content-length": bytes.length,
    ...headers,
  });
  if (fault !== "cut" && fault !== "stall") response.end(bytes);
  else response.write(bytes.subarray(0, bytes.length / 2), () => fault === "cut" && response.destroy());
}

/** Starts a server on loopback that misbehaves as `script` says. */
export async function startFlaky({ script, handle, latencyMs = 0, port }: FlakyOptions = {}): Promise<Flaky> {
  const received: Seen[] = [];
  const applied: Seen[] = [];
  const service = createService(handle, applied);
  const visits = new Map<string, number>();
  let open = 0;
  let peak = 0;

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const { method = "", url: path = "", headers } = request;
    const body = await text(request);
    const identity = `${method} ${path} ${body}`;
    const seen: Seen = { method, path, headers, body, visit: (visits.get(identity) ?? 0) + 1 };
    visits.set(identity, seen.visit);
    received.push(seen);

    const fault = script?.(seen);
    const delayMs = typeof latencyMs === "number" ? latencyMs : latencyMs(seen);
    if (delayMs) await sleep(delayMs);
    if (typeof fault === "number") return send(response, { status: fault });
    if (typeof fault === "object") return send(response, fault);

    const reply = fault === "reset" || fault === "hang" ? {} : await service(seen);
    if (fault?.endsWith("reset")) return request.socket.resetAndDestroy();
    if (!fault?.endsWith("hang")) send(response, fault === "apply-500" ? { status: 500 } : reply, fault);
  }

  const server = await listen((request, response) => {
    peak = Math.max(peak, ++open);
    response.on("close", () => open--);
    serve(request, response).catch((error) => send(response, { status: 500, body: String(error) }));
  }, port);

  return {
    ...server,
    received,
    applied,
    get peak() {
      return peak;
    },
  };
}
