import { inspect, types } from "node:util";

/** The way to a part of a message: each value on it, and the name or position by which the one before holds it. */
export interface Trail {
  values: unknown[];
  keys: (string | number)[];
}

/** Enough to find the place, without printing the whole of a deep list. */
const MAX_STEPS = 12;

function stepInto(holder: object, key: string | number): string {
  if (types.isSet(holder)) return `.values()[${key}]`;
  // A Map's keys and values take turns.
  if (types.isMap(holder)) {
    const entry = Math.floor(Number(key) / 2);
    const name = inspect([...holder.keys()][entry], { depth: 0, maxStringLength: 40, breakLength: Infinity });
    return Number(key) % 2 ? `.get(${name})` : `.keys()[${entry}]`;
  }
  const name = typeof key === "string" ? key : String(Object.keys(holder)[key]);
  if (/^\d+$/.test(name)) return `[${name}]`;
  return /^[A-Za-z_$][\w$]*$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`;
}

/** A part of a message would not survive a copy. */
export class Refusal extends TypeError {
  readonly #fault: string;
  readonly #trail: Trail;

  constructor(fault: string, trail: Trail, options?: { cause: unknown }) {
    super(`a part of it ${fault}`, options);
    this.#fault = fault;
    this.#trail = trail;
  }

  /** Names the part by its path from `root`, which is the user's own value inside the message. */
  within(root: unknown, name: string): string {
    const { values, keys } = this.#trail;
    const start = values.indexOf(root);
    if (start < 0) return this.message;
    const steps = keys.slice(start + 1, start + 1 + MAX_STEPS);
    const path = steps.map((key, index) => stepInto(values[start + index] as object, key)).join("");
    return `${name}${path}${start + 1 + MAX_STEPS < keys.length ? "..." : ""} ${this.#fault}`;
  }
}
