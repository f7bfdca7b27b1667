import { retry } from "@dogged/retry";
import { describe, expect, test } from "vitest";
import { brisk, clients, faulty, flaky, one } from "../../test/support.js";
import { createFetch, ensureOk } from "../index.js";

const to = (status, location) => ({ status, headers: { location } });
const requests = (server) => server.received.map(({ method, path }) => `${method} ${path}`);
/** Answers each path as `pages` says, and any other with a 200. */
const site = (pages) => flaky({ script: ({ path }) => pages[path] });

describe.each(clients)("%s", (_, send) => {
  test.each(["PATCH", "PUT", "DELETE"])("a %s answered 301 or 302 to itself is sent once", async (method) => {
    for (const status of [301, 302]) {
      const server = await site({ "/a": to(status, "/a") });
      expect(await send(`${server.url}/a`, { method })).toMatchObject({ state: "unknown", status });
      expect(requests(server)).toEqual([`${method} /a`]);
    }
  });

  test.each([307, 308])("a write answered %d is never sent to one address twice", async (status) => {
    const server = await site({ "/self": to(status, "/self#top"), "/a": to(status, "/b"), "/b": to(status, "/a") });
    for (const path of ["/self", "/a"]) {
      const { state, error } = await send(server.url + path, { method: "POST" });
      expect([state, error.retryable]).toEqual(["unknown", false]);
      expect(error.message).toContain(`Redirected to ${server.url}${path}, where it was already sent`);
    }
    expect(requests(server)).toEqual(["POST /self", "POST /a", "POST /b"]);
  });

  test("another query does not make it another address", async () => {
    const server = await flaky({ script: () => to(307, `/form?saved=${server.received.length}`) });
    expect((await send(`${server.url}/form`, { method: "POST" })).state).toBe("unknown");
    expect(requests(server)).toEqual(["POST /form"]);
  });

  test("nor does another way to escape it", async () => {
    const server = await flaky({ script: () => to(307, "/a%2cb") });
    expect((await send(`${server.url}/a,b`, { method: "POST" })).state).toBe("unknown");
    expect(requests(server)).toEqual(["POST /a,b"]);
  });

  test.each([
    [404, "unknown"],
    [405, "unknown"],
    [422, "failed"],
    [201, "ok"],
  ])("a POST that is moved by a 307 and then answered %d is %s", async (status, state) => {
    const server = await site({ "/a": to(307, "/a/"), "/a/": status });
    expect(await send(`${server.url}/a`, { method: "POST" })).toMatchObject({ state, status });
  });

  test("a POST that is moved and then throttled is resent to the new address alone", async () => {
    const server = await flaky({ script: ({ path, visit }) => (path === "/a" ? to(308, "/b") : [429][visit - 1]) });
    expect((await send(`${server.url}/a`, { method: "POST", body: "row" })).state).toBe("ok");
    expect(requests(server)).toEqual(["POST /a", "POST /b", "POST /b"]);
    expect(server.applied).toMatchObject([{ body: "row" }]);
  });

  test.each([301, 302])("a POST answered %d is unknown, and names the address without its query", async (status) => {
    const server = await site({ "/visits": to(status, "/login?token=secret") });
    const { state, error } = await send(`${server.url}/visits`, { method: "POST" });
    expect(state).toBe("unknown");
    expect(error.message).toMatch(new RegExp(`Redirected to ${server.url}/login$`));
  });

  test("a judge that calls a write's 302 ok has it followed by a GET", async () => {
    const server = await site({ "/a": to(302, "/done") });
    const judge = ({ status }) => (status === 302 ? "ok" : undefined);
    expect(await send(`${server.url}/a`, { method: "PATCH" }, { judge })).toMatchObject({ state: "ok", status: 200 });
    expect(requests(server)).toEqual(["PATCH /a", "GET /done"]);
  });

  test('under redirect: "manual", only a 303 shows that a write was applied', async () => {
    const server = await site({ "/302": to(302, "/"), "/303": to(303, "/") });
    const init = { method: "POST", redirect: "manual" };
    expect((await send(`${server.url}/302`, init)).state).toBe("unknown");
    expect((await send(`${server.url}/303`, init)).state).toBe("ok");
  });

  test.each(["GET", "POST"])("a %s takes no credential to another origin, or back from it", async (method) => {
    let home;
    const abroad = await flaky({ script: () => to(307, `${home.url}/back`) });
    home = await site({ "/": to(307, abroad.url) });
    const secrets = ["x-api-key", "apikey", "x-auth-token", "private-token", "x-amz-signature", "cookie", "x-secret"];
    secrets.push("x-github-otp", "x-pwd", "x-access-key-id");
    const headers = Object.fromEntries(secrets.map((name) => [name, "secret"]));
    await send(home.url, { method, headers: { "idempotency-key": "k", "x-tag": "7" } }, { headers });
    expect(home.received[0].headers).toMatchObject(headers);
    for (const seen of [abroad.received[0], home.received[1]]) {
      expect(Object.values(seen.headers)).not.toContain("secret");
      expect(seen.headers).toMatchObject({ "idempotency-key": "k", "x-tag": "7" });
    }
  });

  test("a body that a function streams follows a 307", async () => {
    const server = await site({ "/a": to(307, "/b") });
    const body = () => new Blob(["row"]).stream();
    expect((await send(`${server.url}/a`, { method: "POST", body })).state).toBe("ok");
    expect(server.applied).toMatchObject([{ path: "/b", body: "row" }]);
  });
});

test("fetchAll does not follow a POST's 302", async () => {
  const server = await faulty(to(302, "/login"));
  expect(await one({ url: server.url, method: "POST" })).toMatchObject({ response: { status: 302 } });
  expect(requests(server)).toEqual(["POST /"]);
});

test("createFetch follows it as fetch does, and ensureOk keeps an outer retry from repeating it", async () => {
  const server = await site({ "/a": to(302, "/login") });
  const post = () => createFetch(brisk)(`${server.url}/a`, { method: "POST", body: "row" });
  expect(await post()).toMatchObject({ status: 200, redirected: true, url: `${server.url}/login` });
  await expect(retry(() => ensureOk(post()))).rejects.toMatchObject({ state: "unknown", status: 200 });
  expect(requests(server)).toEqual(["POST /a", "GET /login", "POST /a", "GET /login"]);
});

test("createFetch follows the 302 of a GET that is not repeatable, but never back to where it was", async () => {
  const server = await site({ "/once": to(302, "/file"), "/self": to(303, "/self") });
  const get = createFetch({ ...brisk, repeatable: false });
  expect((await get(`${server.url}/once`)).clone()).toMatchObject({ status: 200, redirected: true });
  expect(await get(`${server.url}/self`)).toMatchObject({ status: 303 });
  expect(requests(server)).toEqual(["GET /once", "GET /file", "GET /self"]);
});
