import { once } from "node:events";
import { createServer } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { clients, range, runProgram, serve, serveInThread } from "../../test/support.js";
import { createFetch } from "../index.js";

/** Answers every request with these bytes, and counts them. */
async function rawServer(bytes) {
  const counted = { requests: 0 };
  const server = createServer((socket) => {
    socket.on("error", () => {}).once("data", () => ++counted.requests && socket.end(bytes));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return Object.assign(counted, { url: `http://127.0.0.1:${server.address().port}` });
}

const fine = (headers = "") => `HTTP/1.1 200 OK\r\n${headers}connection: close\r\ncontent-length: 4\r\n\r\nfine`;

describe.each(clients)("%s", (_, send) => {
  test.each([
    ["100 KiB of headers", fine(`x-policy: ${"x".repeat(100_000)}\r\n`)],
    ["no reason phrase, and no length", "HTTP/1.0 200\r\n\r\nfine"],
  ])("an answer with %s is accepted", async (_name, bytes) => {
    const server = await rawServer(bytes);
    expect(await send(server.url, { method: "POST" })).toMatchObject({ state: "ok", text: "fine" });
    expect(server.requests).toBe(1);
  });

  test.each([
    ["is not HTTP", "SSH-2.0-OpenSSH\r\n\r\n", /does not match the HTTP\/1.1 protocol/],
    ["has endless headers", fine(`x-policy: ${"x".repeat(400_000)}\r\n`), /Headers Overflow/],
    ["gives two different lengths", fine("content-length: 3\r\n"), /content-length/],
    ["has a NUL in a header", fine("x-tag: \0\r\n"), /Invalid header value char/],
    ["has no blank line before its body", "HTTP/1.1 200 OK\r\none\n\ntwo", /Invalid header token/],
    ["is not even text", "\x15\x03\x01", /does not match the HTTP\/1.1 protocol/],
    ["switches protocols", "HTTP/1.1 101 OK\r\nconnection: upgrade\r\nupgrade: x\r\n\r\n", /bad upgrade/],
  ])("an answer that %s is tried once, and named", async (_name, bytes, message) => {
    const server = await rawServer(bytes);
    const { state, error } = await send(server.url);
    expect([state, server.requests]).toEqual(["failed", 1]);
    expect((error.cause ?? error).message).toMatch(message);
  });

  test.each([
    [403, 1],
    [407, 1],
    [503, 3],
  ])("a proxy that answers CONNECT with %d is asked %d times", async (status, times) => {
    const proxy = await rawServer(`HTTP/1.1 ${status} No\r\ncontent-length: 0\r\n\r\n`);
    vi.stubEnv("https_proxy", proxy.url).stubEnv("no_proxy", "");
    onTestFinished(() => vi.unstubAllEnvs());
    const { state } = await send(proxy.url.replace("http", "https"), { method: "POST" });
    expect([state, proxy.requests]).toEqual(["unsent", times]);
  });

  test("a large POST that is refused early, with a close, has failed", async () => {
    const url = await serveInThread((request, response) => {
      response.writeHead(413, { connection: "close" }).end("too large", () => request.socket.destroy());
    });
    const init = { method: "POST", body: Buffer.alloc(10 * 2 ** 20) };
    const endings = [];
    for (const _ of range(12)) endings.push(await send(url, init));
    expect(endings.map(({ state, status }) => `${state} ${status}`)).toEqual(range(12).map(() => "failed 413"));
  });

  test("a plain write is not put on a connection that has been idle for a second, though a read is", async () => {
    const ports = [];
    const server = await serve(({ socket }, response) => ports.push(socket.remotePort) && response.end());
    const now = vi.spyOn(Date, "now");
    onTestFinished(() => now.mockRestore());
    // Only the wall clock moves while a laptop sleeps.
    for (const [at, method] of [
      [0, "POST"],
      [900, "POST"],
      [60_000, "GET"],
      [120_000, "POST"],
    ]) {
      now.mockReturnValue(1.8e12 + at);
      await send(server.url, { method });
    }
    expect(ports.map((port) => port === ports[0])).toEqual([true, true, true, false]);
  });
});

test.each(["fetchAll", "createFetch"])("%s loses no write when the event loop is blocked", async (name) => {
  // The server closes idle connections, without a hint, while the client is blocked past its own timeout.
  const url = await serveInThread((request, response) => {
    const { socket } = request;
    clearTimeout(socket.closing);
    response.setHeader("connection", "keep-alive");
    setTimeout(() => response.end(() => (socket.closing = setTimeout(() => socket.destroy(), 2000))), 20);
  });
  const printed = await runProgram(`
    import { createFetch, fetchAll } from "@dogged/fetch";
    const options = { timeoutMs: 2500, throttle: { concurrency: 16, adaptive: false } };
    const rows = Array.from({ length: 96 }, (_, json) => ({ url: "${url}", method: "POST", json }));
    let ended = 0;
    const block = () => ++ended === 30 && Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3000);
    const single = createFetch(options);
    const ways = {
      fetchAll: async () => (await fetchAll(rows, { ...options, onOutcome: block }).toArray()).map((o) => o.state),
      createFetch: () => Promise.all(rows.map((row) => single(row.url, row).then(() => "ok", (e) => e.state).finally(block))),
    };
    console.log(JSON.stringify(await ways.${name}()));`);
  expect(printed).toEqual(range(96).map(() => "ok"));
});

test("createFetch turns off the 300 s limit of Node's fetch, so that a longer timeoutMs holds", async () => {
  const { subscribe, unsubscribe } = await import("node:diagnostics_channel");
  const limits = [];
  const note = ({ request }) => limits.push([request.headersTimeout, request.bodyTimeout]);
  subscribe("undici:request:create", note);
  onTestFinished(() => void unsubscribe("undici:request:create", note));
  const server = await serve((_, response) => response.end());
  await createFetch({ timeoutMs: 600_000, idleTimeoutMs: 600_000 })(server.url);
  expect(limits).toEqual([[0, 0]]);
});

test("a SOCKS proxy is refused by name, unless the user's own fetch makes the connections", () => {
  vi.stubEnv("https_proxy", "socks5://127.0.0.1");
  onTestFinished(() => vi.unstubAllEnvs());
  expect(() => createFetch()).toThrow("https_proxy must be an http or https URL");
  expect(createFetch({ fetch })).toBeTypeOf("function");
});
