/** One call of a task, with its options checked. */
export interface Call {
  name: string;
  input: unknown;
  signal: AbortSignal | undefined;
  timeoutMs: number | undefined;
  transfer: readonly ArrayBuffer[] | undefined;
  /**
   * Set when a call from another machine is relayed without being decoded. The input then comes from `encode`, and
   * the result must be an encoded `Reply`, both in base64. A plan of your own never sees it.
   */
  encoded?: boolean;
}

/** Runs the tasks of one module. `Plan.start` makes it. */
export interface Runner {
  /**
   * Must copy the input before it returns, since the caller may then change it. Rejects with the signal's reason as
   * soon as that fires.
   */
  run(call: Call): Promise<unknown>;
  /** Starts workers or connects, so that the first call need not wait for that. */
  ready(): Promise<unknown>;
  /** Called once, when every call has settled. */
  close(): Promise<void>;
}

/** Where tasks run. A plan is only a description, so one can be used for many modules. */
export interface Plan {
  readonly name: string;
  /** How many unfinished calls do not count against `maxQueue`. */
  readonly workers: number;
  /** @param module The `file:` URL of the tasks. */
  start(module: string): Runner;
}
