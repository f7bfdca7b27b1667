import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { selfSigned } from "@dogged/flaky";
import { Agent, ProxyAgent } from "undici";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { clients, closedPort, faulty, one, range, serve } from "../../test/support.js";
import { fetchAll } from "../index.js";

afterEach(() => vi.unstubAllEnvs());

const identity = selfSigned();
const serveTls = () => serve(createTlsServer(identity, ({ url }, response) => response.end(`secure ${url}`)));

/** A real forward proxy, which lists the tunnels that it is asked for. */
async function startProxy(refusal) {
  const tunnels = [];
  const server = createServer().on("connect", ({ url, headers }, client) => {
    tunnels.push([url, headers["proxy-authorization"]]);
    if (refusal) return client.end(`HTTP/1.1 ${refusal} No\r\ncontent-length: 0\r\n\r\n`);
    const target = connect(Number(url.split(":")[1]), "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    client.pipe(target).pipe(client);
    target.on("error", () => client.destroy());
    client.on("error", () => {}).on("close", () => target.destroy());
  });
  return { ...(await serve(server)), tunnels };
}

function useProxy(url, except = "") {
  vi.stubEnv("http_proxy", url);
  vi.stubEnv("https_proxy", url);
  vi.stubEnv("no_proxy", except);
}

function closedLater(dispatcher) {
  onTestFinished(() => dispatcher.destroy());
  return dispatcher;
}

test("connections are reused, within a batch and by the next", async () => {
  const ports = new Set();
  const server = await serve(({ socket }, response) => ports.add(socket.remotePort) && response.end());
  for (const _ of range(3))
    await fetchAll(
      range(100).map(() => server.url),
      { concurrency: 4 },
    ).toArray();
  expect(ports.size).toBeLessThanOrEqual(4);
});

test("over TLS, directly and through a proxy", async () => {
  const [proxy, server] = [await startProxy(), await serveTls()];
  const trust = { ca: identity.cert };
  const urls = range(20).map((n) => `${server.url}/${n}`);
  for (const dispatcher of [new Agent({ connect: trust }), new ProxyAgent({ uri: proxy.url, requestTls: trust })]) {
    const outcomes = await fetchAll(urls, { dispatcher: closedLater(dispatcher) }).toArray();
    expect(outcomes.map(({ response }) => response.text())).toEqual(range(20).map((n) => `secure /${n}`));
  }
  expect(proxy.tunnels).not.toEqual([]);
});

describe.each(clients)("%s", (_, send) => {
  test("an untrusted certificate is not retried, and leaves a write unsent", async () => {
    const server = await serveTls();
    const onRetry = vi.fn();
    const { state, error } = await send(server.url, { method: "POST" }, { onRetry });
    expect([state, (error.cause ?? error).code]).toEqual(["unsent", "DEPTH_ZERO_SELF_SIGNED_CERT"]);
    await send(server.url, undefined, { onRetry });
    expect(onRetry).not.toHaveBeenCalled();
  });
});
