import type { Dispatcher } from "undici";

// Tests and tracers take over a process's requests by replacing the global fetch or undici's global dispatcher. Both
// checks here err toward "replaced", which is only slower, and never goes around a mock.

const GLOBAL_DISPATCHERS = [Symbol.for("undici.globalDispatcher.1"), Symbol.for("undici.globalDispatcher.2")];

/** Makes `test` run once for each value that it is given. */
function remembering(test: (value: object) => boolean): (value: object) => boolean {
  const results = new WeakMap<object, boolean>();
  return (value) => {
    if (!results.has(value)) results.set(value, test(value));
    return results.get(value) as boolean;
  };
}

/** Node's own is a small function that loads the copy of undici inside Node. */
const isNodeFetch = remembering((value) => Function.prototype.toString.call(value).includes("internal/deps/undici"));

/** Whether a dispatcher is the Agent with no options that undici installs by itself. */
const isStock = remembering((dispatcher) => {
  const { name } = dispatcher.constructor;
  // undici 8 keeps its dispatcher under the second symbol, and this adapter for it under the first.
  if (name === "Dispatcher1Wrapper") return true;
  const field = (description: string): object | undefined => {
    const symbol = Object.getOwnPropertySymbols(dispatcher).find((each) => each.description === description);
    return symbol && Reflect.get(dispatcher, symbol);
  };
  const options = field("options");
  return (
    name === "Agent" &&
    (dispatcher as Dispatcher).dispatch === Object.getPrototypeOf(dispatcher).dispatch &&
    (field("factory") as { name?: string } | undefined)?.name === "defaultFactory" &&
    options !== undefined &&
    Object.values(options).every((value) => value === undefined || value === Infinity)
  );
});

export const fetchIsReplaced = (): boolean => typeof fetch === "function" && !isNodeFetch(fetch);

/** The global dispatcher, if the program has set its own, such as a MockAgent or a ProxyAgent. */
export function usersGlobalDispatcher(): Dispatcher | undefined {
  for (const symbol of GLOBAL_DISPATCHERS) {
    const dispatcher: Dispatcher | undefined = Reflect.get(globalThis, symbol);
    if (dispatcher && !isStock(dispatcher)) return dispatcher;
  }
}
