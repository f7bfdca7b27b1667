export { graphqlOperation } from "./graphql-operation.js";
export { decimal } from "./header-values.js";
export { INSPECTED_BYTES, interpret, needsBody, waitMs } from "./interpret.js";
export { retryAfterMs } from "./retry-after.js";
export type * from "./types.js";
