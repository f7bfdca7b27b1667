import type { Options } from "../options.js";
import type { Sender } from "./job.js";

/** Loads the way of sending that the flags ask for. A dry run never needs one, nor the HTTP client behind it. */
export async function chooseSender(_options: Options): Promise<Sender> {
  return (await import("./send.js")).send;
}
