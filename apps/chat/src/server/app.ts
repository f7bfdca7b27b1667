import { serveStatic } from "@hono/node-server/serve-static";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import { MAX_AUTHOR_LENGTH, MAX_TEXT_LENGTH, MODES, type Mode } from "../protocol.js";
import { faults } from "./faults.js";
import { createRoom } from "./room.js";

/** Enough for the longest message with every character escaped. */
const MAX_BODY_BYTES = 16_384;
const MAX_KEY_LENGTH = 64;

function refuse(message: string): never {
  throw new HTTPException(400, { message });
}

const fieldsOf = async (c: Context): Promise<Record<string, unknown>> =>
  (await c.req.json().catch(() => null)) ?? refuse("The body must be a JSON object");

const textOf = (name: string, value: unknown, maxLength: number): string =>
  typeof value === "string" && value.trim() && value.length <= maxLength
    ? value
    : refuse(`${name} must be text of 1 to ${maxLength} characters`);

/** The API, and the page from `pageDir`. Both writes need a preflight, which keeps other sites from making them. */
export function createApp(pageDir: string, clock = (): number => performance.now()): Hono {
  const room = createRoom();
  let mode: Mode = "healthy";

  return new Hono()
    .use(secureHeaders({ contentSecurityPolicy: { defaultSrc: ["'self'"] }, strictTransportSecurity: false }))
    .use((c, next) => {
      c.header("Cache-Control", "no-store");
      return next();
    })
    .use(bodyLimit({ maxSize: MAX_BODY_BYTES }))
    .put("/api/mode", async (c) => {
      const fields = await fieldsOf(c);
      mode = MODES.find((known) => known === fields.mode) ?? refuse(`mode must be one of ${MODES.join(", ")}`);
      return c.body(null, 204);
    })
    .use(
      "/api/messages",
      faults(() => mode, clock),
    )
    .get("/api/messages", (c) => c.json(room.read(c.req.query("after") ?? "")))
    .post("/api/messages", async (c) => {
      const { author, text, roomId = room.id } = await fieldsOf(c);
      if (roomId !== room.id) return c.text("The server has restarted", 412);
      const isNew = room.add({
        id: textOf("Idempotency-Key", c.req.header("Idempotency-Key"), MAX_KEY_LENGTH),
        author: textOf("author", author, MAX_AUTHOR_LENGTH),
        text: textOf("text", text, MAX_TEXT_LENGTH),
        sentAt: Date.now(),
      });
      return c.json({ roomId: room.id }, isNew ? 201 : 200);
    })
    .get("*", serveStatic({ root: pageDir }));
}
