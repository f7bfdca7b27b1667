// Node has none of these globals, or a `navigator` without `onLine`. A web worker has all but `document`.

/** Why the page should not poll now, as the status to show, or `undefined` if it may. */
export function pauseStatus(whenHidden: "pause" | "continue"): "offline" | "paused" | undefined {
  if (globalThis.navigator?.onLine === false) return "offline";
  if (whenHidden === "pause" && globalThis.document?.visibilityState === "hidden") return "paused";
}

/** Calls `listener` when the page is hidden or shown, or goes offline or online. Returns the cleanup. */
export function onPageChange(listener: () => void): () => void {
  globalThis.document?.addEventListener("visibilitychange", listener);
  globalThis.addEventListener?.("online", listener);
  globalThis.addEventListener?.("offline", listener);
  return () => {
    globalThis.document?.removeEventListener("visibilitychange", listener);
    globalThis.removeEventListener?.("online", listener);
    globalThis.removeEventListener?.("offline", listener);
  };
}
