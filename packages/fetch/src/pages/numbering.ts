/** A whole number that is a path segment or the value of a query parameter. */
const NUMBER = /(?:[?&]([^=&]+)=|\/)(\d{1,15})(?=[/?&]|$)/g;

interface Place {
  value: number;
  start: number;
  end: number;
}

/** An address's numbers, by their parameter's name or by the path before them. */
function numbersIn(url: string): Map<string, Place> {
  const places = new Map<string, Place>();
  for (const { 0: match, 1: name, 2: digits = "", index } of url.matchAll(NUMBER)) {
    const end = index + match.length;
    places.set(name ?? url.slice(0, index), { value: Number(digits), start: end - digits.length, end });
  }
  return places;
}

/** Whether the address `last` has a higher number than `first`, which is taken to have a 1 where it leaves one out. */
export function isBeyond(last: string, first: string): boolean {
  const starts = numbersIn(first);
  return [...numbersIn(last)].some(([name, { value }]) => value > (starts.get(name)?.value ?? 1));
}

/**
 * Predicts the addresses that follow `next`, up to `last`, if the two differ in one number: a page number or an offset.
 * It gives a function from 1, 2, 3… to the address that many pages after `next`.
 */
export function predictPages(
  current: string,
  next: string,
  last: string,
  pageSize: number,
): ((distance: number) => string | undefined) | undefined {
  const ends = numbersIn(last);
  const counters = [...numbersIn(next)].filter(([name, { value }]) => value < (ends.get(name)?.value ?? 0));
  if (!counters[0] || counters.length > 1) return undefined;
  const [name, { value, start, end }] = counters[0];
  const before = numbersIn(current).get(name)?.value;
  // A first page often leaves its number out. The second page is then number 1 or 2, and anything more is an offset.
  const step = before === undefined ? (value <= 2 ? 1 : pageSize) : value - before;
  if (step <= 0) return undefined;
  const lastValue = (ends.get(name) as Place).value;
  return (distance) => {
    const predicted = value + distance * step;
    return predicted <= lastValue ? next.slice(0, start) + predicted + next.slice(end) : undefined;
  };
}
