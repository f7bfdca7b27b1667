import { noop } from "./noop.js";

type Listener = (reason: unknown) => void;

/**
 * A node in the circular list of a signal's listeners. It is not a Set, because as a Set churns, its outgrown tables
 * keep the listeners that have left alive until a major GC, with all that they refer to.
 */
class Entry {
  previous: Entry = this;
  next: Entry = this;

  constructor(public listener: Listener) {}

  insertBefore(other: Entry): void {
    this.previous = other.previous;
    this.next = other;
    other.previous.next = this;
    other.previous = this;
  }

  /** Leaves it in a list of its own, where it keeps nothing alive and removing it again does nothing. */
  remove(): void {
    this.previous.next = this.next;
    this.next.previous = this.previous;
    this.previous = this;
    this.next = this;
    this.listener = noop;
  }
}

/** For each signal, the node that marks the ends of its list. */
const heads = /* @__PURE__ */ new WeakMap<AbortSignal, Entry>();

/** The one real listener of each signal. */
function notifyAll(this: AbortSignal): void {
  const head = heads.get(this) as Entry;
  this.removeEventListener("abort", notifyAll);
  while (head.next !== head) {
    const { listener } = head.next;
    head.next.remove();
    listener(this.reason);
  }
}

function headOf(signal: AbortSignal): Entry {
  let head = heads.get(signal);
  if (!head) {
    head = new Entry(noop);
    heads.set(signal, head);
  }
  return head;
}

/**
 * Calls `listener` with the reason when `signal` aborts, and returns the cleanup, which is needed only if it does not.
 * Check `aborted` first: a signal that has already fired does not fire again.
 *
 * All callers share one real listener per signal, because Node warns past ten and adds each in linear time.
 */
export function onAbort(signal: AbortSignal | null | undefined, listener: Listener): () => void {
  if (!signal || signal.aborted) return noop;
  const head = headOf(signal);
  if (head.next === head) signal.addEventListener("abort", notifyAll);
  const entry = new Entry(listener);
  entry.insertBefore(head);
  return () => {
    entry.remove();
    if (head.next === head) signal.removeEventListener("abort", notifyAll);
  };
}
