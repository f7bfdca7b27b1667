import { aFunction, check } from "@dogged/internal";
import { aWait, type Backoff, bounded } from "./backoff.js";

/** The waits in `first`, and then those of `rest`, starting from its first. Without `rest`, the last wait repeats. */
export function steps(first: readonly number[], rest?: Backoff): Backoff {
  check("steps", first, ["an array", Array.isArray]);
  const waits = [...first];
  for (const ms of waits) check("steps", ms, aWait);
  if (rest !== undefined || !waits.length) check("rest", rest, aFunction);
  return (failures, previousMs) => {
    const restFailures = failures - waits.length;
    if (restFailures > 0 && rest) return bounded(rest(restFailures, restFailures > 1 ? previousMs : 0));
    return waits[Math.min(failures, waits.length) - 1] ?? 0;
  };
}

/** The endless sequence of `backoff`'s waits. Each loop over it starts from the first. */
export function delays(backoff: Backoff): Iterable<number> {
  check("backoff", backoff, aFunction);
  return {
    *[Symbol.iterator]() {
      for (let failures = 1, ms = 0; ; failures++) {
        ms = bounded(backoff(failures, ms));
        yield ms;
      }
    },
  };
}
