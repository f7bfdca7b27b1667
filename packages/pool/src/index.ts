export { NotStartedError, PoolError } from "./errors.js";
export { pool } from "./pool.js";
export type { Outcome, PoolOptions, PoolProgress, Run, Task, TaskContext } from "./types.js";
