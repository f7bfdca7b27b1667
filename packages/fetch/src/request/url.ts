/** Against the page's address, where there is one. */
export const parseUrl = (url: string): URL => new URL(url, globalThis.location?.href);

/** A URL that is fit for a message. A query may hold a secret, and messages end up in logs. */
export const withoutQuery = (url: string): string => url.replace(/[?#].*/, "");
