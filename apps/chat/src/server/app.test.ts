import { once } from "node:events";
import { get } from "node:http";
import { afterEach, expect, test, vi } from "vitest";
import { startChat } from "../../test/servers.js";

afterEach(() => vi.restoreAllMocks());

test("a cursor gives only what is newer", async () => {
  const chat = await startChat();
  await chat.post("a", "one");
  const { cursor } = await chat.read();
  expect(await chat.texts(cursor)).toEqual([]);
  await chat.post("b", "two");
  expect(await chat.texts(cursor)).toEqual(["two"]);
});

test("a cursor from before a restart, or a broken one, hides nothing", async () => {
  const [before, chat] = [await startChat(), await startChat()];
  await before.post("a", "old");
  await chat.post("b", "new");
  const cursors = [(await before.read()).cursor, "nonsense", `${(await chat.read()).cursor}x`];
  for (const cursor of cursors) expect(await chat.texts(cursor)).toEqual(["new"]);
});

test("a message that follows one from before a restart is refused", async () => {
  const chat = await startChat();
  const { roomId } = await (await chat.post("a", "one")).json();
  expect((await chat.post("b", "two", "Guest", roomId)).status).toBe(201);
  chat.restart();
  expect((await chat.post("c", "three", "Guest", roomId)).status).toBe(412);
  expect(await chat.texts()).toEqual([]);
});

test("history keeps the last 200, and a key is remembered after its message has gone", async () => {
  const chat = await startChat();
  const { cursor } = await chat.read();
  const texts = Array.from({ length: 205 }, (_, index) => `message ${index}`);
  for (const text of texts) expect((await chat.post(text, text)).status).toBe(201);
  expect((await chat.post(texts[0], texts[0])).status).toBe(200);
  expect(await chat.texts(cursor)).toEqual(texts.slice(5));
});

test.each([
  ["no key", [undefined, "hi"], 400, "Idempotency-Key must be text of 1 to 64 characters"],
  ["blank text", ["a", " "], 400, "text must be text of 1 to 2000 characters"],
  ["a number", ["a", 7], 400, "text must be text of 1 to 2000 characters"],
  ["long text", ["a", "x".repeat(2001)], 400, "text must be text of 1 to 2000 characters"],
  ["a long name", ["a", "hi", "x".repeat(25)], 400, "author must be text of 1 to 24 characters"],
  ["a large body", ["a", "x".repeat(20_000)], 413, "Payload Too Large"],
])("refuses a message with %s", async (_, message, status, reason) => {
  const chat = await startChat();
  const response = await chat.post(...message);
  expect([response.status, await response.text()]).toEqual([status, reason]);
  expect(await chat.texts()).toEqual([]);
});

test("accepts the longest message, however it is escaped", async () => {
  const chat = await startChat();
  const text = "\u0001".repeat(2000);
  await chat.post("a", text);
  expect(await chat.texts()).toEqual([text]);
});

test("refuses a body that is not JSON, and an unknown mode", async () => {
  const chat = await startChat();
  const response = await fetch(`${chat.url}/api/messages`, { method: "POST", body: "{" });
  expect(await response.text()).toBe("The body must be a JSON object");
  expect(await (await chat.setMode("slow")).text()).toBe("mode must be one of healthy, flaky, down, limited");
});

test.each([
  ["down", 0.9, 500, []],
  ["flaky", 0.1, 500, ["hi"]],
  ["flaky", 0.4, 500, []],
  ["flaky", 0.6, 201, ["hi"]],
])("%s, drawing %s, answers %s and stores %j", async (mode, draw, status, stored) => {
  const chat = await startChat();
  vi.spyOn(Math, "random").mockReturnValue(draw);
  await chat.setMode(mode);
  const response = await chat.post("a", "hi");
  expect([response.status, response.headers.get("Chat-Mode")]).toEqual([status, mode]);
  await chat.setMode("healthy");
  expect(await chat.texts()).toEqual(stored);
});

test("the rate limit counts by tab, and its Retry-After is enough", async () => {
  const chat = await startChat();
  const pollAs = (tab) => chat.get("", { "Chat-Tab": tab });
  await chat.setMode("limited");
  expect((await pollAs("a")).status).toBe(200);
  chat.advance(3500);
  const refused = await pollAs("a");
  expect([refused.status, refused.headers.get("Retry-After")]).toEqual([429, "7"]);
  expect((await pollAs("b")).status).toBe(200);
  chat.advance(7000);
  expect((await pollAs("a")).status).toBe(200);
});

test.each([
  ["localhost", 200],
  ["chat.example", 403],
])("on loopback, a request that names the host %s gets %s", async (host, status) => {
  const [response] = await once(get((await startChat()).url, { headers: { host } }), "response");
  expect(response.resume().statusCode).toBe(status);
});
