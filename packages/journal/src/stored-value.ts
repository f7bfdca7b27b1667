import { messageOf } from "./errors.js";
import { redact } from "./secrets/redact.js";

/** A value as the journal stores it, or why JSON cannot hold it. */
export function storedValue(value: unknown, secrets: string[]): { value?: unknown; error?: string } {
  if (value === undefined) return {};
  try {
    const mask = (_: string, item: unknown): unknown => (typeof item === "string" ? redact(item, secrets) : item);
    return { value: JSON.parse(JSON.stringify(value, secrets.length > 0 ? mask : undefined)) };
  } catch (error) {
    return { error: `It was applied, but its result could not be stored as JSON: ${messageOf(error)}` };
  }
}
