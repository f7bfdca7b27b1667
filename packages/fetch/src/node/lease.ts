import type { Dispatcher } from "undici";
import { Connection } from "./connection.js";
import { knownFailures } from "./network-error.js";
import { pausedSince, watchPauses } from "./pauses.js";
import type { Route } from "./route.js";

/** Over all origins. undici's own Agent has no such bound, and searches its pool on every request. */
const MOST_IDLE = 256;
/** The bound once the process has run out of file descriptors. */
const MOST_IDLE_WHEN_SHORT = 16;

// Shared by all calls and batches, as fetch's connections are, so that a small one need not connect afresh.
// An idle socket does not keep the process alive.
const idle = new Map<string, Connection[]>();
let idleCount = 0;
let mostIdle = MOST_IDLE;
let leasedCount = 0;

/** Closes idle connections until at most `most` are left, starting with the origins that were seen first. */
function trimIdle(most: number): void {
  for (const [name, connections] of idle) {
    while (connections.length && idleCount > most) {
      idleCount--;
      connections.shift()?.close();
    }
    if (!connections.length) idle.delete(name);
    if (idleCount <= most && idle.size <= most) return;
  }
}

function isOutOfDescriptors(error: Error & { code?: string; errors?: Error[] }): boolean {
  return error.code === "EMFILE" || error.code === "ENFILE" || (error.errors?.some(isOutOfDescriptors) ?? false);
}

/** One request's use of a pooled connection. Its handler reports `starting`, and then `ended` or `failed`. */
export class Lease {
  readonly dispatcher: Dispatcher;
  private connection: Connection | undefined;
  private readonly takenAt = Date.now();
  private started = false;

  /** A request that `needsFresh` cannot be sent twice, so it must not meet a connection that the server has closed. */
  constructor(
    origin: string,
    route: Route,
    private readonly needsFresh: boolean,
  ) {
    const name = origin + route.name;
    let connection = idle.get(name)?.pop();
    if (connection) idleCount--;
    if (connection && (connection.madeUnder !== globalThis.fetch || (needsFresh && connection.isStale(this.takenAt)))) {
      connection.close();
      connection = undefined;
    }
    this.connection = connection ?? new Connection(name, origin, route);
    this.dispatcher = this.connection.dispatcher;
    leasedCount++;
    watchPauses();
  }

  /** The request is about to be written. Gives the error to abort it with, if the process has stood still since. */
  starting(): Error | undefined {
    if (this.needsFresh && this.connection?.isStale(Date.now())) {
      const error = new Error("The connection was idle for too long");
      knownFailures.set(error, { kind: "local", unsent: true });
      return error;
    }
    this.started = true;
    this.connection?.expectAnswer();
  }

  /** The answer is whole, so the connection can be used again. */
  ended(): void {
    const { connection, takenAt } = this;
    if (!connection) return;
    const now = Date.now();
    connection.provenAt = this.giveUp(now) ? takenAt : now;
    const connections = idle.get(connection.name);
    if (connections) connections.push(connection);
    else idle.set(connection.name, [connection]);
    if (++idleCount > mostIdle || idle.size > mostIdle) trimIdle(mostIdle);
  }

  /** Closes the connection, and notes on `error` what is known of it. */
  failed(error?: Error): void {
    const { connection } = this;
    if (!connection) return;
    this.giveUp(Date.now());
    connection.close();
    if (!(error instanceof Object) || this.started || knownFailures.has(error)) return;
    // Descriptors that this package holds will come free, so running out of them need not cost an attempt.
    const local = isOutOfDescriptors(error) && idleCount + leasedCount > 0;
    knownFailures.set(error, { kind: local ? "local" : "transient", unsent: true });
    if (!local) return;
    mostIdle = MOST_IDLE_WHEN_SHORT;
    trimIdle(0);
  }

  /** Returns whether the process stood still during the lease. */
  private giveUp(now: number): boolean {
    this.connection = undefined;
    leasedCount--;
    return pausedSince(this.takenAt, now);
  }
}
