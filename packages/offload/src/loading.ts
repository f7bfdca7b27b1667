// Detects a tasks module that calls its own tasks while it loads. The worker's entry and the library are separate
// bundles, so they share this state through a global.
const LOADING = Symbol.for("@dogged/offload/loading");
const shared = globalThis as { [LOADING]?: (module: string) => boolean };

/** Lets this worker say which module it has yet to finish loading. */
export function reportLoading(isLoading: (module: string) => boolean): void {
  shared[LOADING] = isLoading;
}

export const isLoadingHere = (module: string): boolean => shared[LOADING]?.(module) ?? false;
