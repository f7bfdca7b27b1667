import { randomUUID } from "node:crypto";
import { noop } from "@dogged/internal";
import { Queue } from "bullmq";
import type { Redis } from "ioredis";
import { connected, createClient, listen, type QueueOptions } from "./connection.js";
import { type JobData, keysOf } from "./protocol.js";

/**
 * By default ioredis sends a command again after a reconnection. That would add a job twice if the first copy had
 * already run and been removed. So here a command fails with its connection, and only `connect` opens a new one.
 */
const AT_MOST_ONCE = {
  retryStrategy: null,
  enableOfflineQueue: false,
  autoResendUnfulfilledCommands: false,
  autoResubscribe: false,
};

/** A connection that leaves a command unanswered for this long is closed. */
const SOCKET_TIMEOUT_MS = 10_000;

/** How long a worker has to notice that its job was cancelled. */
const CANCELLED_TTL_MS = 600_000;

/** Replies that are read within this time of each other are deleted with one command. */
const DELETE_AFTER_MS = 10;

interface CallerEvents {
  onReady(): void;
  onReply(id: string, reply: Buffer): void;
}

/** A caller's commands to Redis. Its sockets do not keep the process alive. */
export class CallerClient {
  readonly caller = randomUUID();
  /** The latest connection error. */
  lastError: Error | undefined;
  readonly #keys: ReturnType<typeof keysOf>;
  readonly #events: CallerEvents;
  readonly #client: Redis;
  readonly #subscriber: Redis;
  readonly #queue: Queue<JobData>;
  /** Cancellations under way, and those that wait for a connection. */
  readonly #cancelling = new Map<string, Promise<unknown>>();
  /** Counts announcements that came since the last collection began. */
  #unhandledAnnouncements = 0;
  /** The jobs whose replies have been read, and are soon to be deleted. */
  #repliesToDelete: string[] = [];
  #adding: Promise<unknown> | undefined;

  constructor(options: QueueOptions, events: CallerEvents) {
    const onError = (error: Error): void => {
      this.lastError = error;
    };
    const open = (): Redis => {
      const client = createClient(options.connection, { ...AT_MOST_ONCE, socketTimeout: SOCKET_TIMEOUT_MS }, onError);
      return client.on("ready", () => client.stream.unref());
    };
    this.#keys = keysOf(options);
    this.#events = events;
    this.#client = open().on("ready", () => {
      for (const id of this.#cancelling.keys()) this.cancel(id);
      events.onReady();
    });
    this.#subscriber = open();
    listen(this.#subscriber, this.#keys.replies(this.caller), (message) => this.#onAnnouncement(message));
    this.#queue = new Queue(options.queue, {
      connection: this.#client,
      prefix: options.prefix,
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
      // BullMQ does these once, and would stay broken if Redis were down at that moment.
      skipWaitingForReady: true,
      skipVersionCheck: true,
      skipMetasUpdate: true,
    });
    this.#queue.on("error", onError);
  }

  get isUp(): boolean {
    return this.#client.status === "ready";
  }

  get isCancelling(): boolean {
    return this.#cancelling.size > 0;
  }

  connect(): void {
    for (const client of [this.#subscriber, this.#client]) {
      if (client.status === "wait" || client.status === "end") client.connect().catch(noop);
    }
  }

  async ready(): Promise<void> {
    this.connect();
    await connected(this.#client);
  }

  add(jobs: { id: string; name: string; data: JobData }[]): Promise<unknown> {
    const bulk = jobs.map(({ id, name, data }) => ({ name, data, opts: { jobId: id } }));
    // A pipeline costs more than it saves for one job.
    const only = bulk.length === 1 && bulk[0];
    this.#adding = only ? this.#queue.add(only.name, only.data, only.opts) : this.#queue.addBulk(bulk);
    return this.#adding;
  }

  /** Reads the replies, and only then deletes them, so that a broken connection loses none. */
  async collect(): Promise<void> {
    this.#deleteReplies();
    const replies = await this.#client.hgetallBuffer(this.#keys.replies(this.caller));
    for (const [id, reply] of Object.entries(replies)) this.#deliver(id, reply);
  }

  #deliver(id: string, reply: Buffer): void {
    if (this.#repliesToDelete.push(id) === 1) setTimeout(() => this.#deleteReplies(), DELETE_AFTER_MS);
    this.#events.onReply(id, reply);
  }

  #deleteReplies(): void {
    if (this.#repliesToDelete.length)
      this.#client.call("HDEL", [this.#keys.replies(this.caller), ...this.#repliesToDelete]).catch(noop);
    this.#repliesToDelete = [];
  }

  async #onAnnouncement(message: Buffer | undefined): Promise<void> {
    if (message?.length) {
      const space = message.indexOf(" ");
      return this.#deliver(message.toString("latin1", 0, space), message.subarray(space + 1));
    }
    // One collection at a time, each for all the replies that came during the last.
    if (this.#unhandledAnnouncements++) return;
    while (this.#unhandledAnnouncements) {
      const served = this.#unhandledAnnouncements;
      await this.collect().catch(noop);
      this.#unhandledAnnouncements -= served;
    }
  }

  async hasWorkers(): Promise<boolean> {
    return (await this.#client.exists(this.#keys.heartbeat)) === 1;
  }

  async stateOf(id: string): Promise<"absent" | "waiting" | "started"> {
    const [addedAt, startedAt] = await this.#client.hmget(this.#queue.toKey(id), "timestamp", "processedOn");
    return startedAt ? "started" : addedAt ? "waiting" : "absent";
  }

  /** Removes a job that no worker has started. */
  async withdraw(id: string): Promise<"absent" | "withdrawn" | "started"> {
    const state = await this.stateOf(id);
    if (state !== "waiting") return state;
    return (await this.#queue.remove(id)) === 1 ? "withdrawn" : "started";
  }

  /** Removes a job, or has its worker stop it: now, or at the next connection. */
  cancel(id: string): void {
    const attempt = async (): Promise<void> => {
      // Waits for any add in progress, which could otherwise create the job just after it was found to be absent.
      await this.#adding?.catch(noop);
      if ((await this.#queue.remove(id)) !== 1) {
        await this.#client.set(this.#keys.cancelled(id), 1, "PX", CANCELLED_TTL_MS);
        await this.#client.publish(this.#keys.cancellations, id);
      }
      this.#cancelling.delete(id);
    };
    // A program that ends right after an abort must not leave the task running.
    const keepAlive = setTimeout(noop, SOCKET_TIMEOUT_MS);
    const release = (): void => clearTimeout(keepAlive);
    this.#cancelling.set(id, attempt().then(release, release));
  }

  async close(): Promise<void> {
    await Promise.all(this.#cancelling.values());
    this.#deleteReplies();
    await this.#queue.close();
    // QUIT is answered after the commands that are under way.
    if (this.isUp) await this.#client.quit().catch(noop);
    this.#client.disconnect();
    this.#subscriber.disconnect();
  }
}
