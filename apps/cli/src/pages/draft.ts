import { existsSync } from "node:fs";
import { format, parse } from "node:path";
import type { Plan } from "../job/plan.js";
import type { History } from "../journal/history.js";
import type { Options } from "../options.js";

/** `out.dogged-draft.csv` for `out.csv`, so that it opens as the output would. */
function draftPathOf(output: string): string {
  const { dir, name, ext } = parse(output);
  return format({ dir, name: `${name}.dogged-draft`, ext });
}

/**
 * Pages from two runs cannot be mixed, so an export that is fetched afresh goes to a draft, which replaces the earlier
 * export once it is whole. Returns the draft's path, if there is an earlier export to keep.
 */
export function draftFor({ next, output }: Options, { start }: Plan, history: History): string | undefined {
  if (next === undefined || output === undefined || start === "over") return undefined;
  const isRefreshing = history.refreshedAt > 0 || (start === "refresh" && history.kept > 0);
  return isRefreshing && history.output?.complete && existsSync(output) ? draftPathOf(output) : undefined;
}
