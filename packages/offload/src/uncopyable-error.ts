import { inspect, types } from "node:util";

/**
 * The path from a message to a value inside it. `keys[i]` is the name or position of `values[i]` in `values[i - 1]`.
 */
export interface ValuePath {
  values: unknown[];
  keys: (string | number)[];
}

/** Enough to find the place, without printing the whole of a deep list. */
const MAX_STEPS = 12;

/** One step of a path as JavaScript would write it, such as `.name` or `[2]`. */
function stepInto(holder: object, key: string | number): string {
  if (types.isSet(holder)) return `.values()[${key}]`;
  // In a Map, even positions are keys and odd ones are values.
  if (types.isMap(holder)) {
    const entry = Math.floor(Number(key) / 2);
    const name = inspect([...holder.keys()][entry], { depth: 0, maxStringLength: 40, breakLength: Infinity });
    return Number(key) % 2 ? `.get(${name})` : `.keys()[${entry}]`;
  }
  const name = typeof key === "string" ? key : String(Object.keys(holder)[key]);
  if (/^\d+$/.test(name)) return `[${name}]`;
  return /^[A-Za-z_$][\w$]*$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`;
}

/** A value inside a message would be lost or changed by copying. */
export class UncopyableError extends TypeError {
  readonly #problem: string;
  readonly #path: ValuePath;

  constructor(problem: string, path: ValuePath, options?: { cause: unknown }) {
    super(`a part of it ${problem}`, options);
    this.#problem = problem;
    this.#path = path;
  }

  /** Names the part by its path from `root`, which is the user's own value inside the message. */
  describeFrom(root: unknown, name: string): string {
    const { values, keys } = this.#path;
    const start = values.indexOf(root);
    if (start < 0) return this.message;
    const steps = keys.slice(start + 1, start + 1 + MAX_STEPS);
    const route = steps.map((key, index) => stepInto(values[start + index] as object, key)).join("");
    return `${name}${route}${start + 1 + MAX_STEPS < keys.length ? "..." : ""} ${this.#problem}`;
  }
}
