import { isObject, type Json } from "../json.js";
import { isPresent } from "./condition.js";

/** If `value` reports an error in one of the usual ways, the condition that catches it. `root` is its own path. */
export function errorCondition(value: Json | undefined, root: "body" | "item"): string | undefined {
  if (!isObject(value)) return undefined;
  const field = ["errors", "error", "Errors", "Error"].find((name) => isPresent(value[name]) && value[name] !== 0);
  if (field) return `${root}.${field}`;
  const flag = ["ok", "success"].find((name) => value[name] === false);
  if (flag) return `${root}.${flag}=false`;
  return ["error", "fail", "failed"].includes(value.status as string) ? `${root}.status=${value.status}` : undefined;
}
