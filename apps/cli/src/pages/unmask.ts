import { MASK, redact } from "../secrets.js";

/**
 * The journal masks secrets in the pages that it keeps, so one of those may name the next with `***` in its address.
 * This puts back the host and path of the listing's first URL, as far as the last secret in them. `paginateAll` does
 * the same for the query.
 */
export function unmask(next: string, pageUrl: string, firstUrl: string, secrets: string[]): string {
  if (!next.includes(MASK)) return next;
  const address = firstUrl.replace(/\?.*/, "");
  const masked = redact(address, secrets);
  const maskedStart = masked.slice(0, masked.lastIndexOf(MASK) + MASK.length);
  const start = address.slice(0, address.length - (masked.length - maskedStart.length));
  const whole = [next, URL.parse(next, pageUrl)?.href].find((url) => url?.startsWith(maskedStart));
  return masked !== address && whole ? start + whole.slice(maskedStart.length) : next;
}
