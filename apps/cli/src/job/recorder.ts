import { randomUUID } from "node:crypto";
import type { SendInfo } from "@dogged/fetch";
import type { History } from "../journal/history.js";
import type { Journal } from "../journal/journal.js";
import type { ResultRecord } from "../journal/records.js";
import { isWrite } from "../request/build.js";
import type { Result } from "../result.js";
import type { Task } from "./task.js";

/** A task on its way. */
export interface Flight extends Task {
  before?: ResultRecord;
  key?: string;
  /** Whether it may be sent twice. Known once it has been about to leave. */
  mayRepeat?: boolean;
  result?: Result;
}

const KEY_HEADER = "idempotency-key";

/** Keeps the journal true of each row as it is sent. With no journal it only hands out keys. */
export class Recorder {
  constructor(
    readonly history: History,
    readonly journal: Journal | undefined,
    readonly makesKeys: boolean,
  ) {}

  /** A row that was given a key keeps it, with or without the flag. */
  prepare(flight: Flight): Flight {
    if (flight.earlier !== undefined) flight.before = this.history.recordAt(flight.earlier);
    const needsKey = this.makesKeys && !flight.headers?.[KEY_HEADER] && isWrite(flight.method);
    flight.key = flight.before?.key ?? (needsKey ? randomUUID() : undefined);
    if (flight.key) flight.headers = { ...flight.headers, [KEY_HEADER]: flight.key };
    return flight;
  }

  sending({ input: flight, attempt, repeatable, write }: SendInfo<Flight>): Promise<void> | undefined {
    flight.mayRepeat = repeatable;
    if (!write || !this.journal || (repeatable && attempt > 1)) return undefined;
    const { row = "", idDigest: id, key } = flight;
    this.journal.append({ type: "sending", row, id, key, repeatable });
    return this.journal.sync();
  }

  /** A write that cannot be repeated is retried only on proof that it was not applied, and that is worth keeping. */
  retrying(flight: Flight, attempts: number): void {
    if (flight.mayRepeat) return;
    this.ended(flight, { state: "unsent", attempts, error: "Waiting to retry when the run was killed" }, true);
  }

  /** Returns the row's result, given what earlier runs know. */
  ended(flight: Flight, result: Result, interrupted: boolean): Result {
    const { before, row = "", idDigest: id, key, mayRepeat } = flight;
    if (interrupted && mayRepeat === undefined) return before ?? result;
    // A later refusal says nothing of whether an earlier attempt was applied.
    const state = before?.state === "unknown" && result.state !== "ok" ? "unknown" : result.state;
    const applied = state === "unknown" || (state === "ok" && isWrite(flight.method));
    const unfinished = state !== "ok" && (interrupted || result.state === "unsent");
    const again = unfinished && (state !== "unknown" || (mayRepeat ?? before?.again));
    const { status, attempts, headers, body, bodyType, error } = result;
    const record: ResultRecord = {
      type: "result",
      row,
      id,
      key,
      state,
      status,
      attempts,
      headers,
      body,
      bodyType,
      error,
      applied: applied || undefined,
      again: again || undefined,
    };
    this.journal?.append(record);
    return record;
  }
}
