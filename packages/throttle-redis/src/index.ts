export type { Connection } from "./connection.js";
export { type RedisStore, type RedisStoreOptions, redisStore } from "./redis-store.js";
