import { noop } from "@dogged/internal";
import type { Redis } from "ioredis";
import { connected, createClient, listen, type QueueOptions } from "./connection.js";
import { type JobData, keysOf, TICK_MS } from "./protocol.js";

/** Commands wait out an outage, and keep their order. */
const WAIT_OUT_OUTAGES = { maxRetriesPerRequest: null, enableOfflineQueue: true, autoResendUnfulfilledCommands: true };

/** Stores a reply unless the job has one already, and announces it if asked to. */
const STORE_REPLY_SCRIPT = `if redis.call("HSETNX", KEYS[1], ARGV[1], ARGV[2]) == 0 then return end
redis.call("PEXPIRE", KEYS[1], ARGV[3])
if ARGV[4] == "1" then redis.call("PUBLISH", KEYS[1], ARGV[1] .. " " .. ARGV[2]) end`;

/** The largest reply that goes in an announcement. Redis drops a listener that falls some megabytes behind. */
const MAX_ANNOUNCED_BYTES = 8192;
/** How long replies to a busy caller are collected before one announcement is sent for all. */
const ANNOUNCE_BATCH_MS = 10;

/** What BullMQ's `rateLimit` does, except that a shorter pause does not replace a longer one. */
const PAUSE_SCRIPT = `if redis.call("PTTL", KEYS[1]) < tonumber(ARGV[1]) then
  redis.call("SET", KEYS[1], "${Number.MAX_SAFE_INTEGER}", "PX", ARGV[1])
end`;

const HEARTBEAT_TTL_MS = 4 * TICK_MS;
/** How long a closing worker waits for Redis to take its last replies. */
const FLUSH_MS = 10_000;

/** A worker's commands to Redis. */
export class WorkerClient {
  /** BullMQ shares this connection, so that a pause and a reply reach Redis before their job is finished. */
  readonly client: Redis;
  readonly #subscriber: Redis;
  readonly #keys: ReturnType<typeof keysOf>;
  readonly #onError: (error: Error) => void;
  /** The id of each running job. A job that stalled may be here twice. */
  readonly #running = new Map<AbortController, string>();
  /**
   * Unfired controllers are reused, because making one is slow. That is safe, since no task ever sees their signals.
   */
  readonly #spareControllers: AbortController[] = [];
  /** The channels on which an announcement is due. */
  readonly #announcementsDue = new Set<string>();
  #heartbeatTimer: NodeJS.Timeout | undefined;

  constructor(options: QueueOptions, onError: (error: Error) => void) {
    this.#keys = keysOf(options);
    this.#onError = onError;
    // BullMQ reports the errors of the connection.
    this.client = createClient(options.connection, WAIT_OUT_OUTAGES, noop);
    this.#subscriber = createClient(options.connection, WAIT_OUT_OUTAGES, noop);
    listen(this.#subscriber, this.#keys.cancellations, (id) => this.#cancel(id?.toString()));
  }

  async connect(): Promise<void> {
    for (const client of [this.#subscriber, this.client]) client.connect().catch(noop);
    await connected(this.client);
    await this.#sendHeartbeat();
    this.#heartbeatTimer = setInterval(() => {
      if (this.client.status === "ready") this.#sendHeartbeat().catch(this.#onError);
    }, TICK_MS);
  }

  /** Runs `work` with a signal that fires if the job's caller cancels it. The result is then `undefined`. */
  async unlessCancelled<T>(id: string, work: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
    const controller = this.#spareControllers.pop() ?? new AbortController();
    this.#running.set(controller, id);
    try {
      const result = await work(controller.signal);
      return controller.signal.aborted ? undefined : result;
    } finally {
      this.#running.delete(controller);
      if (!controller.signal.aborted) this.#spareControllers.push(controller);
    }
  }

  pause(limiterKey: string, ms: number): void {
    this.client.eval(PAUSE_SCRIPT, 1, limiterKey, Math.ceil(ms)).catch(this.#onError);
  }

  reply(id: string, { caller, resultTtlMs, busy }: JobData, bytes: Buffer): void {
    // BullMQ finishes the job before the next tick. Both commands then leave in one write.
    const { stream } = this.client;
    stream.cork();
    process.nextTick(() => stream.uncork());
    const key = this.#keys.replies(caller);
    const announceWithReply = !busy && bytes.length <= MAX_ANNOUNCED_BYTES;
    this.client
      .eval(STORE_REPLY_SCRIPT, 1, key, id, bytes, resultTtlMs, Number(announceWithReply))
      .catch(this.#onError);
    if (announceWithReply || this.#announcementsDue.has(key)) return;
    const announce = (): void => {
      this.#announcementsDue.delete(key);
      this.client.publish(key, "").catch(noop);
    };
    this.#announcementsDue.add(key);
    if (busy) setTimeout(announce, ANNOUNCE_BATCH_MS);
    else announce();
  }

  /** Waits for `drained`, and for Redis to take the last replies, but no longer than `FLUSH_MS` after the last task. */
  async flush(drained: Promise<unknown>): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const overdue = new Promise<void>((resolve) => {
      let leftMs = FLUSH_MS;
      timer = setInterval(() => {
        if (!this.#running.size) leftMs -= TICK_MS;
        if (leftMs < 0) resolve();
      }, TICK_MS);
    });
    // Redis answers in order, so an answer to the ping means that it has all that went before.
    await Promise.race([drained.then(() => this.client.ping()).catch(noop), overdue]);
    clearInterval(timer);
  }

  disconnect(): void {
    clearInterval(this.#heartbeatTimer);
    this.client.disconnect();
    this.#subscriber.disconnect();
  }

  async #sendHeartbeat(): Promise<void> {
    const ids = [...this.#running.values()];
    await this.client.set(this.#keys.heartbeat, 1, "PX", HEARTBEAT_TTL_MS);
    const cancelled = ids.length ? await this.client.mget(ids.map(this.#keys.cancelled)) : [];
    for (const [index, id] of ids.entries()) if (cancelled[index]) this.#cancel(id);
  }

  #cancel(id: string | undefined): void {
    for (const [controller, runningId] of this.#running) if (runningId === id) controller.abort();
  }
}
