/** The most cost in any stretch of `ms`. */
export function busiestWindow(calls: readonly { at: number; cost?: number }[], ms: number) {
  const costFrom = (start: number) =>
    calls.reduce((sum, { at, cost = 1 }) => (at >= start && at < start + ms ? sum + cost : sum), 0);
  return Math.max(...calls.map(({ at }) => costFrom(at)));
}
