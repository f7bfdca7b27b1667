export type { Connection } from "./connection.js";
export type { BullmqOptions } from "./options.js";
export { bullmq } from "./plan.js";
export { type ServeOptions, type Server, serve } from "./serve.js";
export { UnavailableError } from "./unavailable-error.js";
