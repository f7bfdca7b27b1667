import { retry } from "@dogged/retry";
import { describe, expect, test, vi } from "vitest";
import { faulty, serve } from "../../test/support.js";
import { createFetch } from "../index.js";

const post = { method: "POST", body: "row" };
const MOCKED = "http://127.0.0.1/";
const atOnce = { backoff: () => 0 };
const stated = { state: "ok", retryable: false };

async function readIntoOwnBuffer({ body }: Response): Promise<string> {
  const reader = body.getReader({ mode: "byob" });
  let text = "";
  let step = await reader.read(new Uint8Array(1000));
  for (; !step.done; step = await reader.read(new Uint8Array(step.value.buffer))) text += Buffer.from(step.value);
  return text;
}

describe.each([{}, { idleTimeoutMs: 60_000 }])("a write's response under %j", (options) => {
  const through = (fetch) => createFetch({ ...options, fetch })(MOCKED, post);

  test.each([0, 200_001])("and its clones are read into the caller's buffer, at %d bytes", async (size) => {
    const text = "0123456789".repeat(size).slice(0, size);
    const server = await serve((_, response) => response.end(text));
    const response = await createFetch(options)(server.url, post);
    const all = [response.clone().clone(), response.clone(), response];
    expect(await Promise.all(all.map(readIntoOwnBuffer))).toEqual([text, text, text]);
  });

  test("has the write's state when it is cut during such a read", async () => {
    const server = await faulty("cut");
    const work = async () => readIntoOwnBuffer(await createFetch(options)(server.url, post));
    await expect(retry(work, atOnce)).rejects.toMatchObject({ ...stated, message: "terminated" });
    expect(server.received).toHaveLength(1);
  });

  test("passes on a mock's empty chunks, and leaves it its buffers", async () => {
    const shared = new TextEncoder().encode("abcd");
    const chunks = [shared.subarray(0, 2), new Uint8Array(), shared.subarray(2)];
    const { body } = await through(async () => new Response(ReadableStream.from(chunks)));
    expect([await new Response(body).text(), shared.length]).toEqual(["abcd", 4]);
  });

  test.each(
    Object.entries({
      "cancelling a body that has failed": ({ body }) => body.cancel(),
      "cloning a body that is used": (response) => response.text().catch(() => response.clone()),
      "streaming a body that is used": (response) => response.text().catch(() => response.body.getReader().read()),
    }),
  )("has the write's state in the error from %s", async (_, use) => {
    const broken = () => new ReadableStream({ start: (stream) => stream.error(new TypeError("terminated")) });
    const fetch = vi.fn(async () => new Response(broken()));
    await expect(retry(async () => use(await through(fetch)), atOnce)).rejects.toMatchObject(stated);
    expect(fetch).toHaveBeenCalledTimes(1);
  });

  test("may have a status text that is not Latin-1", async () => {
    const server = await serve(({ socket }) => socket.end("HTTP/1.1 201 Создано\r\ncontent-length: 2\r\n\r\nok"));
    const { statusText } = await fetch(server.url, post);
    const response = await createFetch(options)(server.url, post);
    expect([response.status, response.statusText, await response.text()]).toEqual([201, statusText, "ok"]);
  });

  test("may be a 204 with a body, as in a browser", async () => {
    const fetch = async () => Object.defineProperty(new Response(""), "status", { value: 204 });
    expect((await through(fetch)).status).toBe(204);
  });

  test("may be a mock whose json() returns at once", async () => {
    const response = await through(async () => ({ status: 200, headers: new Headers(), json: () => 7 }));
    expect(await response.json()).toBe(7);
  });

  test("leaves the write unknown if it cannot be handled at all", async () => {
    const forgotToReturn = vi.fn(async () => {});
    const ended = retry(() => through(forgotToReturn), atOnce);
    await expect(ended).rejects.toMatchObject({ state: "unknown", retryable: false });
    expect(forgotToReturn).toHaveBeenCalledTimes(1);
  });
});
