export { graphqlOperation } from "./graphql-operation.js";
export { INSPECTED_BYTES, interpret, needsBody, waitMs } from "./interpret.js";
export { interpretError, interpretResult } from "./interpret-error.js";
export { retryAdvice } from "./sdk-answer.js";
export { serverMessage } from "./server-message.js";
export type * from "./types.js";
