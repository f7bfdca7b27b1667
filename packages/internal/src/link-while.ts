import { onAbort } from "./on-abort.js";

type Abort = (reason: unknown) => void;

/** For each caller's signal, one signal that follows it. Listening there leaves nothing on the caller's own. */
const followers = /* @__PURE__ */ new WeakMap<AbortSignal, AbortSignal>();
/** For each stream, the `abort` functions that must live as long as it does. */
const abortsOf = /* @__PURE__ */ new WeakMap<object, Abort[]>();
const whenCollected = /* @__PURE__ */ new FinalizationRegistry<() => void>((removeListener) => removeListener());

/**
 * Lets `parent` call `abort` until `stream` is garbage-collected, since a stream is read after the call that made it
 * has returned.
 *
 * `AbortSignal.any` for each call would be simpler, but on Node 20 each such call leaks a little until the parent goes.
 */
export function linkWhile(stream: object, parent: AbortSignal, abort: Abort): void {
  const follower = followers.get(parent) ?? AbortSignal.any([parent]);
  followers.set(parent, follower);
  abortsOf.set(stream, [...(abortsOf.get(stream) ?? []), abort]);
  // The listener holds `abort` weakly, because `abort` often holds the stream, which could then never be collected.
  const weakAbort = new WeakRef(abort);
  // It holds `parent` strongly, which keeps an AbortSignal.timeout from being collected before it fires.
  const removeListener = onAbort(follower, () => weakAbort.deref()?.(parent.reason));
  whenCollected.register(stream, removeListener);
}
