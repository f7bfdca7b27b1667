import { Readable } from "node:stream";
import { setImmediate as tick } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { clients, closedPort, faulty, serve } from "../../test/support.js";

const streamOf = (...texts) => Readable.toWeb(Readable.from(texts.map((text) => Buffer.from(text))));

function form() {
  const data = new FormData();
  data.set("note", "héllo");
  data.set("file", new Blob(["1,2"]), "a.csv");
  return data;
}

describe.each(clients)("%s", (_, send) => {
  test.each([
    ["a string", () => "héllo", /^héllo$/, /^text\/plain/],
    ["bytes", () => Buffer.from("-héllo-").subarray(1, -1), /^héllo$/, /^$/],
    ["an ArrayBuffer", () => new TextEncoder().encode("héllo").buffer, /^héllo$/, /^$/],
    ["a Blob", () => new Blob(["héllo"], { type: "text/csv" }), /^héllo$/, /^text\/csv$/],
    ["URLSearchParams", () => new URLSearchParams({ a: "b c" }), /^a=b\+c$/, /urlencoded/],
    ["FormData", form, /héllo.*filename="a.csv".*1,2/s, /^multipart\/form-data; ?boundary=/],
    ["a function that makes a stream", () => () => streamOf("hé", "llo"), /^héllo$/, /^$/],
    ["a function that makes a Node stream", () => async () => Readable.from(["hé", "llo"]), /^héllo$/, /^$/],
  ])("%s is the same on each attempt", async (_name, make, content, type) => {
    const server = await faulty(500, "reset");
    expect((await send(server.url, { method: "PUT", body: make() })).state).toBe("ok");
    expect(server.received.map(({ visit }) => visit)).toEqual([1, 2, 3]);
    expect(server.received[2].body).toMatch(content);
    expect(server.received[2].headers["content-type"] ?? "").toMatch(type);
  });

  test("a Request's body and headers are the same on each attempt", async () => {
    const server = await faulty(500, 500);
    const request = new Request(server.url, { method: "PUT", body: form(), headers: { "x-tag": "7" } });
    const type = request.headers.get("content-type");
    expect((await send(request)).state).toBe("ok");
    expect(server.received[2]).toMatchObject({ visit: 3, headers: { "x-tag": "7", "content-type": type } });
  });

  test("a stream is not sent again once it has been read from", async () => {
    const server = await faulty(429);
    expect(await send(server.url, { method: "PUT", body: streamOf("a") })).toMatchObject({ status: 429 });
    const request = new Request(server.url, { method: "PUT", body: streamOf("b"), duplex: "half" });
    expect(await send(request)).toMatchObject({ status: 429 });
    expect(server.received.map(({ body }) => body)).toEqual(["a", "b"]);
  });

  test("a stream's chunks are let go as they are sent", async () => {
    let received = 0;
    const server = await serve((request, response) =>
      request.on("data", (chunk) => (received += chunk.length)).on("end", () => response.end()),
    );
    const chunks = [];
    let held;
    async function* upload() {
      for (let i = 0; i < 400; i++) {
        const chunk = new Uint8Array(1 << 16);
        chunks.push(new WeakRef(chunk.buffer));
        yield chunk;
      }
      await tick();
      globalThis.gc();
      held = chunks.filter((chunk) => chunk.deref()).length;
    }
    expect((await send(server.url, { method: "POST", body: upload() })).state).toBe("ok");
    expect(received).toBe(400 << 16);
    expect(held).toBeLessThan(200);
  });

  test("a stream that fails ends the request with its own error", async () => {
    const server = await faulty();
    const error = new Error("The disk is gone");
    let opened = 0;
    async function* broken() {
      opened++;
      yield "start";
      throw error;
    }
    expect((await send(server.url, { method: "PUT", body: broken })).error.cause).toBe(error);
    expect(opened).toBe(1);
  });

  test("a stream that a function made is closed when its attempt fails, even unread", async () => {
    const made = [];
    const body = () => made[made.push(Readable.from(["row"])) - 1];
    expect((await send(await closedPort(), { method: "PUT", body })).state).toBe("unsent");
    expect(made.map(({ destroyed }) => destroyed)).toEqual([true, true, true]);
  });

  test("a plain object as a body is refused, not sent as [object Object]", async () => {
    const server = await faulty();
    const { state, error } = await send(server.url, { method: "POST", body: { a: 1 } });
    expect([state, server.received]).toEqual(["failed", []]);
    expect(error.message).toMatch(/^body must be/);
  });
});
