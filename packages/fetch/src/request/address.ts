import { parseUrl } from "./url.js";

export interface Address {
  origin: string;
  /** With its query. */
  path: string;
}

/** A path and query that URL parsing would leave exactly as they are. */
const PLAIN_PATH = /^(?:\/(?!\.)[\w.~,:;=@+-]*)+(?:\?[\w.~,:;=@+&%/-]+)?$/;
let lastOrigin = "";

/** Throws for what is not a plain http or https URL. Messages leave the URL out, since it may hold a secret. */
export function addressOf(text: string): Address {
  // Most batches stay on one origin, and sharing its string saves the parse and every later hash of it.
  if (lastOrigin && text.startsWith(lastOrigin)) {
    const path = text.slice(lastOrigin.length);
    if (PLAIN_PATH.test(path)) return { origin: lastOrigin, path };
  }
  let url: URL;
  try {
    url = parseUrl(text);
  } catch (cause) {
    throw new TypeError("url is not a valid URL; it must start with http:// or https://", { cause });
  }
  const { protocol } = url;
  if (protocol !== "http:" && protocol !== "https:") throw new TypeError(`url must be http or https, not ${protocol}`);
  if (url.username || url.password) throw new TypeError("url has a user or password; use an Authorization header");
  lastOrigin = url.origin;
  return { origin: lastOrigin, path: url.pathname + url.search };
}
