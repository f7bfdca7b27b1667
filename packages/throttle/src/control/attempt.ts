/** What is remembered of an item between its attempts. */
export interface History {
  failures: number;
  /** Its refusals that came although other calls had succeeded since its last try. */
  snubs: number;
  /** Its failures were only those that every item meets at first, so its next attempt counts as a first one. */
  warming?: boolean;
  /** That of its last attempt. */
  serial: number;
}

/** What the controllers know of one attempt. */
export interface Attempt {
  readonly unrepeatable: boolean;
  /** Calls in flight when it was let through, itself included. */
  readonly crowd: number;
  /** When it left, or else when it was let through. */
  readonly sentAt: number;
  /** Whether it left at all. */
  readonly left: boolean;
  /** Its place in the order of sending, from 1. */
  readonly serial: number;
  /** Absent on a first attempt. */
  history: History | undefined;
}

/** What the controllers know of the queue. */
export interface Load {
  readonly inFlight: number;
  readonly queued: number;
  /** Those of the queued that have not been tried yet. */
  readonly fresh: number;
  /** Calls let through so far, which is also the latest serial. */
  readonly granted: number;
}

/** Which queued call to send. The nearest and the farthest are the two ends of those not tried yet. */
export type Choice = "next" | "nearest" | "farthest" | "most-tried";
