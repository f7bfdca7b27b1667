import type { Socket } from "node:net";

const CONTINUE = /^HTTP\/1\.[01] 100[ \r]/;
const CONTINUE_BYTES = "HTTP/1.1 100 ".length;

/**
 * Lets an answer be read before a write's error closes the socket. A server that refuses a large body answers at once
 * and hangs up, and Node would otherwise drop that answer with the socket.
 */
export function readBeforeFailing(socket: Socket): void {
  type Done = (error?: Error | null) => void;
  // The second turn of the event loop is sure to come after a read.
  const later =
    (done: Done): Done =>
    (error) =>
      error ? setImmediate(() => setImmediate(done, error)) : done();
  const { _write: write, _writev: writev } = socket;
  socket._write = (chunk, encoding, done) => write.call(socket, chunk, encoding, later(done));
  if (writev) socket._writev = (chunks, done) => writev.call(socket, chunks, later(done));
}

/**
 * Turns a `100 Continue` that was not asked for into a 102, which undici skips. It takes a 100 for a broken answer,
 * though HTTP tells clients to ignore one. Call the result each time that a new answer is due.
 */
export function ignoreContinue(socket: Socket): () => void {
  let answerIsDue = false;
  const { push } = socket;
  socket.push = (chunk: Buffer | null, encoding) => {
    // Most answers begin "HTTP/1.1 2", and are not decoded.
    const informational = answerIsDue && chunk?.[9] === 0x31;
    if (informational && CONTINUE.test(chunk.toString("latin1", 0, CONTINUE_BYTES))) chunk.write("102", 9);
    answerIsDue = false;
    return push.call(socket, chunk, encoding);
  };
  return () => {
    answerIsDue = true;
  };
}
