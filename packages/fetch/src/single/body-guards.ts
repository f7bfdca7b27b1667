import { noop, timeoutError } from "@dogged/internal";
import { withState } from "../policy/stated-error.js";
import { startDeadline } from "../policy/timeouts.js";
import type { State } from "../policy/types.js";
import { decorate, override } from "../response/decorate.js";

const BODY_METHODS = ["arrayBuffer", "blob", "bytes", "formData", "json", "text"] as const;

type Chunk = ReadableStreamReadResult<Uint8Array>;

/** A stream that passes `source` on, making each read through `read`. It locks `source` only once it is read. */
function relay(source: () => ReadableStream, read: (next: Promise<Chunk>) => Promise<Chunk>): ReadableStream {
  let reader: ReadableStreamDefaultReader | undefined;
  const cancel = (reason: unknown): Promise<void> => (reader ?? source()).cancel(reason);
  const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
    reader ??= source().getReader();
    const { done, value } = await read(reader.read()).catch((error) => {
      cancel(error).catch(noop);
      throw error;
    });
    if (done) controller.close();
    else controller.enqueue(value);
  };
  return new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
}

/** Gives `copy` the fields that only fetch can set. */
const withFieldsOf = (original: Response, copy: Response): Response =>
  decorate(copy, (each) => {
    for (const name of ["url", "redirected", "type"] as const) override(each, name, { value: original[name] });
  });

/** The same response, whose body fails after a silence of `ms`. Time that the reader spends elsewhere is no silence. */
export function withIdleTimeout(response: Response, ms: number): Response {
  const { body } = response;
  // A Response cannot be made with a status past 599, though fetch can give one.
  if (!body || response.status > 599) return response;
  const inTime = (next: Promise<Chunk>): Promise<Chunk> =>
    new Promise((resolve, reject) => {
      const cancelTimer = startDeadline(ms, () => reject(timeoutError("idleTimeoutMs", ms)));
      next.then(resolve, reject).then(cancelTimer);
    });
  // Node cancels the body of a response that is collected, so the relay holds on to the response itself.
  const timed = relay(() => response.body as ReadableStream, inTime);
  return withFieldsOf(response, new Response(timed, response));
}

/**
 * Makes every error from reading a write's response carry the write's state. Otherwise a retry loop around both the
 * write and the reading would send it again for a cut body, or for one that is no JSON.
 */
export const guardBody = (response: Response, state: State): Response =>
  decorate(response, (each) => guard(each, state));

function guard(response: Response, state: State): void {
  const rethrow = (error: unknown): never => {
    throw withState(error, state);
  };
  for (const name of BODY_METHODS) {
    const read: (() => Promise<unknown>) | undefined = response[name];
    if (read) override(response, name, { value: () => read.call(response).catch(rethrow), writable: true });
  }
  const source = (): ReadableStream => Reflect.get(Object.getPrototypeOf(response), "body", response);
  if (source() instanceof ReadableStream) {
    let guarded: ReadableStream | undefined;
    override(response, "body", { get: () => (guarded ??= relay(source, (next) => next.catch(rethrow))) });
  }
}
