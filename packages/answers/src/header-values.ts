import type { HeaderReader } from "./types.js";

const YEAR_MS = 365 * 86_400_000;

/** The factors that turn an epoch time in seconds, milliseconds, microseconds or nanoseconds into milliseconds. */
const EPOCH_UNITS = [1000, 1, 1e-3, 1e-6];

/** A plain decimal, or NaN. Of a list, the first. */
export const decimal = (text: string | null | undefined): number =>
  text ? Number(/^\d+(\.\d+)?(?= *($|[,;]))/.exec(text)?.[0]) : NaN;

/** An HTTP or RFC 3339 date, or NaN. Alone, `Date.parse` reads `-1` as a date, and asctime as local time. */
export function date(text: string | null): number {
  if (!text) return NaN;
  if (/^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)$/.test(text)) return Date.parse(text);
  return /^[a-z]{3}.* \d\d:\d\d:\d\d (GMT|UTC|\d{4})$/i.test(text) ? Date.parse(text.replace(/\d$/, "$& GMT")) : NaN;
}

/**
 * The time until the moment that `text` names, as a date or as an epoch time in any unit, or NaN if it names none.
 * It goes by the server's own clock, which may be minutes off ours. A number is an epoch time only if that puts it
 * within a year of now.
 */
export function msUntil(text: string | null, headers: HeaderReader): number {
  return msFrom(date(headers.get("date")) || Date.now(), text);
}

/**
 * The same for a quota's reset. A `Date` header is cut to a whole second, which would delay each window by half a
 * second on average. So while our clock is within that second, it is used instead.
 */
export function msUntilReset(text: string | null, headers: HeaderReader): number {
  const [stated, now] = [date(headers.get("date")), Date.now()];
  return now >= stated && now < stated + 1000 ? msFrom(now, text) : msUntil(text, headers);
}

function msFrom(now: number, text: string | null): number {
  if (!text) return NaN;
  const number = decimal(text);
  if (number < YEAR_MS / 1000) return NaN;
  const asEpoch = EPOCH_UNITS.map((unit) => number * unit).find((ms) => Math.abs(ms - now) < YEAR_MS);
  return Math.max(0, (asEpoch ?? date(text)) - now);
}
