/** What a value must be: in words that finish "must be ...", and as a test. */
export type Rule = readonly [wanted: string, holds: (value: unknown) => boolean];

export const aBoolean: Rule = ["true or false", (value) => typeof value === "boolean"];
export const aFunction: Rule = ["a function", (value) => typeof value === "function"];
export const aCount: Rule = [
  "a whole number from 1 up",
  (value) => typeof value === "number" && value > 0 && Number.isInteger(value),
];
export const aLimit: Rule = [
  "a whole number from 1 up, or Infinity",
  (value) => value === Infinity || aCount[1](value),
];
export const aDuration: Rule = ["a number from 0 up", (value) => typeof value === "number" && value >= 0];
export const aTimeout: Rule = ["a number above 0", (value) => typeof value === "number" && value > 0];
// Not instanceof: a signal may come from another realm, such as a frame or a test environment.
export const aSignal: Rule = ["an AbortSignal", (value) => typeof (value as AbortSignal)?.aborted === "boolean"];

const isObject = (value: unknown): boolean => Object(value) === value;

function describe(value: unknown): string {
  if (typeof value === "string") return `"${value}"`;
  return isObject(value) ? typeof value : String(value);
}

/** Throws a TypeError that gives the name, what is allowed and what was received. */
export function check(name: string, value: unknown, [wanted, holds]: Rule): void {
  if (holds(value)) return;
  throw new TypeError(`${name} must be ${wanted}; received ${describe(value)}`);
}

/** Checks each option that is set. An unknown name is refused too, since a typo would silently leave a default. */
export function checkOptions(options: object, rules: Record<string, Rule>): void {
  check("options", options, ["an object", isObject]);
  for (const name in options) {
    const value = (options as Record<string, unknown>)[name];
    if (value === undefined) continue;
    if (!rules[name]) throw new TypeError(`${name} is not an option; use ${Object.keys(rules).join(", ")}`);
    check(name, value, rules[name]);
  }
}
