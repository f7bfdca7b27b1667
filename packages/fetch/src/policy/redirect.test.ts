import { describe, expect, test } from "vitest";
import { clients, faulty, flaky } from "../../test/support.js";

/** /307/anywhere redirects there, with that status. */
const redirecting = () =>
  flaky({
    script({ path }) {
      const [, status, rest] = /^\/(3\d\d)(\/.*)/.exec(path) ?? [];
      return (
        status && { status: Number(status), headers: { location: rest.replace(/^\/http/, "http") }, body: "moved" }
      );
    },
  });

describe.each(clients)("%s", (_, send) => {
  test.each([
    ["POST", 303, "GET"],
    ["PUT", 303, "GET"],
    ["POST", 307, "POST"],
    ["POST", 308, "POST"],
  ])("%s answered %d goes on as %s", async (method, status, next) => {
    const server = await redirecting();
    const { text, url } = await send(`${server.url}/${status}/307/end`, { method, body: "row" });
    expect(JSON.parse(text)).toEqual({ method: next, path: "/end", body: next === "GET" ? "" : "row" });
    expect(url).toBe(`${server.url}/end`);
    expect("content-type" in server.received[2].headers).toBe(next !== "GET");
  });

  test.each(["GET", "POST"])("a %s keeps its credentials only within one origin", async (method) => {
    const [first, second] = [await redirecting(), await faulty()];
    const options = { headers: () => ({ authorization: "secret" }) };
    await send(`${first.url}/307/307/${second.url}`, { method, headers: { cookie: "a=1", "x-tag": "7" } }, options);
    expect(first.received[1].headers).toMatchObject({ authorization: "secret", cookie: "a=1" });
    const { authorization, cookie, host, "x-tag": tag } = second.received[0].headers;
    expect([authorization, cookie, host, tag]).toEqual([undefined, undefined, new URL(second.url).host, "7"]);
  });

  test("redirect may be manual, or an error", async () => {
    const server = await redirecting();
    const url = `${server.url}/302/end`;
    expect(await send(url, { redirect: "manual" })).toMatchObject({ state: "ok", status: 302, text: "moved" });
    expect((await send(url, { method: "PUT", redirect: "error" })).error).toBeInstanceOf(TypeError);
    expect(server.received).toHaveLength(2);
  });

  test.each([
    ["a loop", "/", 21],
    ["a file", "file:///etc/hostname", 1],
  ])("a redirect to %s fails, and is not retried", async (_name, location, count) => {
    const server = await flaky({ script: () => ({ status: 302, headers: { location } }) });
    expect((await send(server.url)).error).toBeInstanceOf(TypeError);
    expect(server.received).toHaveLength(count);
  });

  test("a GET is retried from its start when the page it is sent to fails", async () => {
    const [first, second] = [await redirecting(), await faulty(500, "reset")];
    expect((await send(`${first.url}/302/${second.url}`)).state).toBe("ok");
    expect(first.received).toHaveLength(3);
  });
});
