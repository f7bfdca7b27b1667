import type { Payload } from "../request/body.js";
import type { HeaderMap } from "../request/header-map.js";

/** A payload as undici takes it. undici would read a Blob whole, so one is streamed, with its length in `headers`. */
export function undiciBody(payload: Payload | undefined, headers: HeaderMap): string | null {
  const data = payload?.data ?? null;
  if (!(data instanceof Blob)) return data as string | null;
  headers["content-length"] = `${data.size}`;
  return data.size ? (data.stream() as unknown as string) : null;
}
