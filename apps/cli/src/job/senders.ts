import { createBatchBuilder } from "../batch/builder.js";
import { withForm } from "../files/form.js";
import { uncompressed, withSave } from "../files/save-target.js";
import type { Options } from "../options.js";
import { withPages } from "../pages/builder.js";
import { type Builder, createBuilder } from "../request/build.js";
import { withLookup } from "../request/lookup.js";
import type { Sender } from "./job.js";

/** The way from a row to its request that the flags ask for. */
export function chooseBuilder(options: Options): Builder {
  const create = options.batch ? createBatchBuilder : createBuilder;
  let builder = create(options.save === undefined ? options : uncompressed(options));
  if (options.next !== undefined) builder = withPages(builder, options);
  if (options.form) builder = withForm(builder, options);
  if (options.save !== undefined) builder = withSave(builder, options);
  if (options.verify !== undefined) builder = withLookup(builder, options);
  return builder;
}

/** Loads the way of sending that the flags ask for. A dry run never needs one, nor the HTTP client behind it. */
export async function chooseSender({ batch, next, form, save }: Options): Promise<Sender> {
  if (batch) return (await import("../batch/send.js")).sendBatches;
  if (next !== undefined) return (await import("../pages/send.js")).sendPages;
  if (form || save !== undefined) return (await import("../files/send.js")).sendFiles;
  return (await import("./send.js")).send;
}
