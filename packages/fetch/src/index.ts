export * from "./common.js";
export { createFetch, fetchAll, type NodeCreateFetchOptions, type NodeFetchAllOptions } from "./node/entry.js";
export type { TlsOptions } from "./node/route.js";
export { type NodePaginateOptions, paginate, paginateAll } from "./pages/node-entry.js";
