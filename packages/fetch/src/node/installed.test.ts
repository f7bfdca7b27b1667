// Each of these runs the built package in a fresh process, where nothing else has loaded undici.
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isMissing, selfSigned, startSquid } from "@dogged/flaky";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { closedPort, faulty, range, runProgram, serve } from "../../test/support.js";

/** A program that POSTs to `url` through both functions, after `setUp`, and prints what each got. */
const posting = (url, { setUp = "", options = {} } = {}) => `
  ${setUp};
  const { createFetch, fetchAll } = await import("@dogged/fetch");
  const options = { maxAttempts: 1, ...${JSON.stringify(options)} };
  const [{ state, response }] = await fetchAll([{ url: "${url}", method: "POST", body: "a" }], options).toArray();
  const single = createFetch(options)("${url}", { method: "POST", body: "b" });
  const printed = [state === "ok" ? response.text() : state, await single.then((r) => r.text(), (error) => error.state)];
  console.log(JSON.stringify(printed));`;

const identity = selfSigned();
const serveText = (server = createServer()) => serve(server.on("request", (_, response) => response.end("real")));

/** A forward proxy that lists what it is asked for. It tunnels, and answers a relayed request by itself. */
async function startProxy(refusal) {
  const asked = [];
  const note = ({ method, url, headers }) => asked.push([method, url, headers["proxy-authorization"]]);
  const server = createServer((request, response) => note(request) && response.end("relayed"));
  server.on("connect", (request, client) => {
    note(request);
    if (refusal) return client.end(`HTTP/1.1 ${refusal} No\r\ncontent-length: 0\r\n\r\n`);
    const port = Number(request.url.split(":")[1]);
    const target = connect(port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    client.pipe(target).pipe(client);
    target.on("error", () => client.destroy());
    client.on("error", () => {}).on("close", () => target.destroy());
  });
  return { ...(await serve(server)), asked };
}

test("http_proxy is obeyed without CONNECT, as host:port too, with its password and exceptions", async () => {
  const [proxy, server] = [await startProxy(), await serveText()];
  const env = { http_proxy: proxy.url.replace("http://", "me:pass@") };
  expect(await runProgram(posting(`${server.url}/a`), { env })).toEqual(["relayed", "relayed"]);
  expect(proxy.asked).toEqual(range(2).map(() => ["POST", `${server.url}/a`, `Basic ${btoa("me:pass")}`]));
  expect(await runProgram(posting(server.url), { env: { ...env, no_proxy: "127.0.0.1" } })).toEqual(["real", "real"]);
});

test("a private CA is trusted directly, and through https_proxy's tunnel", async () => {
  const [proxy, server] = [await startProxy(), await serveText(createTlsServer(identity))];
  const program = posting(server.url, { options: { tls: { ca: identity.cert } } });
  for (const env of [{}, { HTTPS_PROXY: proxy.url }])
    expect(await runProgram(program, { env })).toEqual(["real", "real"]);
  expect(proxy.asked).toEqual(range(2).map(() => ["CONNECT", new URL(server.url).host, undefined]));
});

test("a write is unsent when the proxy is down, or refuses the tunnel", async () => {
  const server = await serveText(createTlsServer(identity));
  for (const https_proxy of [await closedPort(), (await startProxy(407)).url]) {
    expect(await runProgram(posting(server.url), { env: { https_proxy } })).toEqual(["unsent", "unsent"]);
  }
});

test.skipIf(isMissing("squid"))("plain HTTP goes through the real Squid, which refuses CONNECT for it", async () => {
  const [squid, server] = [await startSquid(), await faulty()];
  onTestFinished(squid.close);
  await runProgram(posting(server.url), { env: { http_proxy: squid.url } });
  const viaSquid = { via: expect.stringContaining("squid") };
  expect(server.applied).toMatchObject(["a", "b"].map((body) => ({ body, headers: viaSquid })));
});

const mocks = (url) => ({
  msw: `
    const [{ http, HttpResponse }, { setupServer }] = [await import("msw"), await import("msw/node")];
    setupServer(http.post("${url}", async ({ request }) => HttpResponse.text("mock " + (await request.text())))).listen()`,
  nock: `
    const { default: nock } = await import("nock");
    for (const body of "ab") nock("${url}").post("/", body).reply(200, "mock " + body)`,
  "a global MockAgent": `
    const { MockAgent, setGlobalDispatcher } = await import("undici");
    const agent = new MockAgent();
    setGlobalDispatcher(agent);
    for (const body of "ab") agent.get("${url}").intercept({ method: "POST", path: "/", body }).reply(200, "mock " + body)`,
  // undici 8 does not run on Node 20, so this sets the globals as it does.
  "a dispatcher behind undici 8's adapter": `
    const agent = new (await import("undici")).MockAgent();
    for (const body of "ab") agent.get("${url}").intercept({ method: "POST", path: "/", body }).reply(200, "mock " + body);
    class Dispatcher1Wrapper { dispatch = agent.dispatch.bind(agent) }
    globalThis[Symbol.for("undici.globalDispatcher.1")] = new Dispatcher1Wrapper();
    globalThis[Symbol.for("undici.globalDispatcher.2")] = { isMockActive: true, dispatch: () => process.exit(1) }`,
  "a stub whose response has no body": `
    globalThis.fetch = async (_, { body }) => ({ status: 200, headers: new Headers(), text: async () => "mock " + body })`,
  "a stubbed fetch": `globalThis.fetch = async (_, { body }) => new Response("mock " + body)`,
});

test.each(Object.keys(mocks()))(
  "%s intercepts both functions, set up before or after they are loaded",
  async (name) => {
    const server = await faulty();
    for (const before of ["", 'await import("@dogged/fetch");']) {
      const program = posting(server.url, { setUp: before + mocks(server.url)[name] });
      expect(await runProgram(program)).toEqual(["mock a", "mock b"]);
    }
    expect(server.received).toEqual([]);
  },
);

test("a global Agent with options of its own is used, and one that fetch installed is not", async () => {
  const secure = await serveText(createTlsServer(identity));
  const setUp = `
    const { Agent, setGlobalDispatcher } = await import("undici");
    setGlobalDispatcher(new Agent({ connect: { ca: ${JSON.stringify(identity.cert)} } }))`;
  expect(await runProgram(posting(secure.url, { setUp }))).toEqual(["real", "real"]);

  const server = await faulty();
  await runProgram(posting(server.url, { setUp: `await fetch("${server.url}")` }));
  expect(server.applied[0].headers["user-agent"]).toBe("dogged");
});

test("a minified ESM bundle runs with the banner that the README gives, and obeys http_proxy", async () => {
  const folder = await mkdtemp(join(tmpdir(), "bundle-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const outfile = join(folder, "bundle.mjs");
  await build({
    stdin: { contents: posting((await serveText()).url), resolveDir: import.meta.dirname },
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
    bundle: true,
    minify: true,
    platform: "node",
    format: "esm",
    outfile,
  });
  const env = { http_proxy: (await startProxy()).url };
  expect(await runProgram(`await import(${JSON.stringify(outfile)})`, { env })).toEqual(["relayed", "relayed"]);
});

test.skipIf(process.platform === "win32")("400 origins fit in 256 file descriptors", async () => {
  const servers = await Promise.all(range(400).map(() => serveText()));
  const program = `
    import { fetchAll } from "@dogged/fetch";
    const rows = ${JSON.stringify(servers.map(({ url }) => ({ url, method: "POST" })))};
    const outcomes = await fetchAll([...rows, ...rows], { maxAttempts: 1 }).toArray();
    console.log(JSON.stringify([...new Set(outcomes.map(({ state, attempts }) => state + " " + attempts))]));`;
  expect(await runProgram(program, { descriptors: 256 })).toEqual(["ok 1"]);
});
