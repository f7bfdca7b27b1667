import { once } from "node:events";
import { createServer } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { clients, one } from "../../test/support.js";

/** Answers every request with `text`, in writes of `step` bytes, and keeps its connections open. */
async function rawServer(text, step = Infinity) {
  const bytes = Buffer.from(text, "latin1");
  const sockets = [];
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.push(socket.on("error", () => {}));
    socket.on("data", async () => {
      for (let at = 0; at < bytes.length; at += step) await nextTurn(socket.write(bytes.subarray(at, at + step)));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { sockets, url: `http://127.0.0.1:${server.address().port}` };
}

// The body looks like lines that would be mended.
const BODY = "2 \nX : y\n\n";
const LENGTH = "Content-Length: 10";
const CHUNKED = "Transfer-Encoding: chunked";
const CHUNKS = "3\r\n2 \n\r\n7\r\nX : y\n\n\r\n0\r\n\r\n";
const answer = (fields, body = BODY, status = "HTTP/1.1 200 OK") =>
  `${[status, ...fields].join("\r\n")}\r\n\r\n${body}`;

const accepted = {
  "nothing odd": answer([CHUNKED], CHUNKS),
  "bare line feeds": `HTTP/1.1 200 OK\n${LENGTH}\n\n${BODY}`,
  "bare line feeds around chunks": `HTTP/1.1 200 OK\n${CHUNKED}\n\nA\n${BODY}\n0\nX-Sum: 1\n\n`,
  "spaces after a chunk's size": answer([CHUNKED], `a  \r\n${BODY}\r\n0; last\r\n\r\n`),
  "its length twice": answer([LENGTH, "content-length: 010"]),
  "its length as a list": answer(["Content-Length: 10, 10"]),
  "a space before a colon": answer(["Content-Length : 10"]),
  "the identity coding and a length": answer(["Transfer-Encoding: identity", LENGTH]),
  "an odd status line": answer([LENGTH], BODY, "http/2  200"),
  "informational answers first": `HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 100 Continue\r\n\r\n${answer([LENGTH])}`,
};

describe.each(clients)("%s", (_, send) => {
  test.each(Object.entries(accepted))("reads an answer with %s, however it is split", async (_name, text) => {
    for (const step of [Infinity, 1, 7]) {
      const { url } = await rawServer(text, step);
      // The second request finds the connection as the first left it.
      for (const method of ["POST", "GET"]) {
        expect(await send(url, { method }, { maxAttempts: 1 })).toMatchObject({ state: "ok", text: BODY });
      }
    }
  });

  test("goes by the chunks of an answer that has a length too, and does not use its connection again", async () => {
    const { url, sockets } = await rawServer(answer(["Connection: keep-alive", "Content-Length: 3", CHUNKED], CHUNKS));
    expect([(await send(url)).text, (await send(url)).text, sockets.length]).toEqual([BODY, BODY, 2]);
  });
});

test("mended headers keep their values, and one with no valid name is dropped", async () => {
  const fields = ["Folded: a", "\t b", "Spaced : c", "Odd Name: d", "Control: e\x01f", "High: \xc3\xa0g", LENGTH];
  const { response } = await one((await rawServer(answer(fields))).url);
  expect(response.headerRecord()).toEqual({
    folded: "a b",
    spaced: "c",
    control: "e f",
    high: "\xc3\xa0g",
    "content-length": "10",
  });
});
