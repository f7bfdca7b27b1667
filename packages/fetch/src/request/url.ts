/** Against the page's address, where there is one. */
export const parseUrl = (url: string): URL => new URL(url, globalThis.location?.href);

/** A URL that is fit for a message. A query may hold a secret, and messages end up in logs. */
export const withoutQuery = (url: string): string => url.replace(/[?#].*/, "");

/** An address from a header, with its bytes past ASCII escaped. Headers come a byte to a character, and servers send UTF-8. */
export const escapeBytes = (address: string): string =>
  address.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
