import type { Socket } from "node:net";
import { AnswerMender } from "./answer-mender.js";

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

/** Passes all that `socket` reads through a mender. Call the result each time that a new answer is due. */
export function mendAnswers(socket: Socket): () => void {
  const mender = new AnswerMender();
  const { push } = socket;
  socket.push = (read: Buffer | string | null, encoding) => {
    if (read === null) return push.call(socket, null);
    // A socket that a mock feeds may be given text.
    return push.call(socket, mender.mend(Buffer.isBuffer(read) ? read : Buffer.from(read, encoding)));
  };
  return () => mender.expectAnswer();
}
