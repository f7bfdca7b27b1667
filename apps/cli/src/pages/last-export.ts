import { constants, copyFileSync, existsSync, rmSync } from "node:fs";
import { cannotWrite } from "../errors.js";
import type { Plan } from "../job/plan.js";
import type { Options } from "../options.js";

/**
 * Pages from two runs cannot be mixed, so a finished export is kept in a copy while it is fetched afresh. Call the
 * function that it returns when the run ends. That gives the lines that say where the copy is, if it is still needed.
 */
export function keepLastExport({ next, output }: Options, { start }: Plan): (isWhole: boolean) => string[] {
  if (next === undefined || output === undefined) return () => [];
  const copy = `${output}.last-export`;
  if (start === "refresh" && existsSync(output) && !existsSync(copy)) {
    try {
      copyFileSync(output, copy, constants.COPYFILE_FICLONE);
    } catch (error) {
      throw cannotWrite(copy, error);
    }
  }
  return (isWhole) => {
    if (isWhole) rmSync(copy, { force: true });
    return existsSync(copy) ? [`The earlier export is kept in ${copy} until this one is whole.`] : [];
  };
}
