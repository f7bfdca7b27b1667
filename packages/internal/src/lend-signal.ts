// Work can only have been stopped by a signal that it read. So a signal is handed over behind a getter that notes this.
import { signalOf } from "./signal-of.js";

/** Reads a lent signal without counting as the work's own reading. It is registered, since each package has a copy of this file. */
const PEEK = /* @__PURE__ */ Symbol.for("dogged.peekSignal");

type Options = Record<PropertyKey, unknown>;

/** As `signalOf`, for a wrapper: its own use of the signal does not show that the function inside it can be stopped. */
export const peekSignal = (args: readonly unknown[]): AbortSignal | undefined =>
  (args.at(-1) as Record<symbol, AbortSignal> | null | undefined)?.[PEEK] ?? signalOf(args);

/** A plain copy of `options` with `signal` in place of its own. It calls `onTake` whenever that is read. */
export function lendSignal<T extends object>(
  options: T,
  signal: AbortSignal,
  onTake: () => void,
): T & { signal: AbortSignal } {
  const copy = {
    get signal() {
      onTake();
      // An outer wrapper that lent the original signal must hear of it too.
      Reflect.get(options, "signal");
      return signal;
    },
    set signal(replacement) {
      signal = replacement;
    },
  };
  for (const key of Reflect.ownKeys(options)) {
    if (key !== "signal" && key !== PEEK) (copy as Options)[key] = (options as Options)[key];
  }
  return Object.defineProperty(copy, PEEK, { get: () => signal }) as T & typeof copy;
}

/**
 * A call's arguments with `signal` lent to the last, if that is an options object with a place for one. Adding one to
 * any other could change the caller's data, and a platform object, such as a Request, cannot be copied.
 */
export function lendSignalToCall<Args extends unknown[]>(args: Args, signal: AbortSignal, onTake: () => void): Args {
  const last = args.at(-1) as Options | null;
  const isOptions = typeof last === "object" && last !== null && "signal" in last && !last[Symbol.toStringTag];
  if (!isOptions || !(peekSignal(args) || last.signal === undefined)) return args;
  return args.with(-1, lendSignal(last, signal, onTake)) as Args;
}
