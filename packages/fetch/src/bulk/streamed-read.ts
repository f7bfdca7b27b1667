import type { BodySink, Flow } from "./transport.js";

/** Lets a few network reads wait for a slow disk before the socket is paused. */
const BUFFER_BYTES = 262_144;
const BODILESS_STATUSES = [204, 205, 304];

/** A real Response for the user's `read`, and the sink that feeds it at the pace at which it is consumed. */
export function streamedResponse(
  { status, headers, url }: Pick<Response, "status" | "headers" | "url">,
  flow: Pick<Flow, "resume">,
): { response: Response; sink: BodySink } {
  let controller!: ReadableStreamDefaultController<Uint8Array>;
  let open = true;
  const source: UnderlyingDefaultSource<Uint8Array> = {
    start: (given) => {
      controller = given;
    },
    pull: () => flow.resume(),
    cancel: () => {
      open = false;
    },
  };
  const stream = new ReadableStream(source, { highWaterMark: BUFFER_BYTES, size: (chunk) => chunk.length });
  const response = new Response(BODILESS_STATUSES.includes(status) ? null : stream, { status, headers });
  Object.defineProperty(response, "url", { value: url });
  const sink: BodySink = {
    data(chunk) {
      if (open) controller.enqueue(chunk);
      return open && (controller.desiredSize ?? 0) > 0;
    },
    end() {
      if (open) controller.close();
      open = false;
    },
    fail({ error }) {
      controller.error(error);
      open = false;
    },
  };
  return { response, sink };
}
