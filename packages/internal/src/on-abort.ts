import { noop } from "./noop.js";

type Listener = (reason: unknown) => void;

const listenersOf = /* @__PURE__ */ new WeakMap<AbortSignal, Set<{ listener: Listener }>>();

/** The one real listener of each signal. */
function notifyAll(this: AbortSignal): void {
  const entries = listenersOf.get(this) ?? [];
  listenersOf.delete(this);
  this.removeEventListener("abort", notifyAll);
  for (const { listener } of entries) listener(this.reason);
}

/**
 * Calls `listener` with the reason when `signal` aborts, and returns the cleanup, which is needed only if it does not.
 * Check `aborted` first: a signal that has already fired does not fire again.
 *
 * All callers share one real listener per signal, because Node warns past ten and adds each in linear time.
 */
export function onAbort(signal: AbortSignal | null | undefined, listener: Listener): () => void {
  if (!signal || signal.aborted) return noop;
  let entries = listenersOf.get(signal);
  if (!entries) {
    entries = new Set();
    listenersOf.set(signal, entries);
  }
  if (!entries.size) signal.addEventListener("abort", notifyAll);
  // Wrapped, so that one function can listen twice.
  const entry = { listener };
  entries.add(entry);
  return () => {
    if (entries.delete(entry) && !entries.size) signal.removeEventListener("abort", notifyAll);
  };
}
