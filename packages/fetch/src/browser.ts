export { fetchAll } from "./bulk/platform-entry.js";
export * from "./common.js";
export { paginate, paginateAll } from "./pages/platform-entry.js";
export { createFetch } from "./single/create-fetch.js";
