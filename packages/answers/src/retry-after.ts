import { decimal, msUntil } from "./header-values.js";
import type { HeaderReader } from "./types.js";

/** The wait that `Retry-After` or `Retry-After-Ms` asks for. A zero, or a date that has passed, asks for none. */
export function retryAfterMs(headers: HeaderReader): number | undefined {
  const text = headers.get("retry-after");
  const forms = [decimal(headers.get("retry-after-ms")), msUntil(text, headers), decimal(text) * 1000];
  return forms.find((ms) => ms >= 0) || undefined;
}
