import { createHash } from "node:crypto";
import { checkOptions, type Rule, startTimer } from "@dogged/internal";
import type { Report, Store, Summary } from "@dogged/throttle";
import { aConnection, type Connection, Link, TIMEOUT_MS } from "./connection.js";
import { LEDGER_SCRIPT } from "./ledger-script.js";

export interface RedisStoreOptions {
  connection: Connection;
  /**
   * Keeps fleets apart. Throttles share a limit when they have the same name and the same key.
   * @default ""
   */
  name?: string | undefined;
}

export interface RedisStore extends Store {
  /** Gives this process's shares back to the others, and disconnects. Calls that still wait are turned away. */
  close(): Promise<void>;
}

/** What `defineCommand` adds to the client. */
interface Ledger {
  exchange(key: string, report: string): Promise<string>;
}

const aString: Rule = ["a string", (value) => typeof value === "string"];

/** A throttle's key may be an API key, so Redis sees only its hash. */
const redisKey = (name: string, key: string): string =>
  `dogged:throttle:${createHash("sha256")
    .update(JSON.stringify([name, key]))
    .digest("hex")}`;

/** A store for `createThrottle({ store })`, through which the throttles of many processes keep to one limit. */
export function redisStore(options: RedisStoreOptions): RedisStore {
  const link = new Link(options?.connection);
  checkOptions(options, { connection: aConnection, name: aString });
  const { name = "" } = options;
  link.client.defineCommand("exchange", { numberOfKeys: 1, lua: LEDGER_SCRIPT });
  const leavers: (() => Promise<unknown>)[] = [];
  let closing: Promise<void> | undefined;
  let isClosed = false;

  async function send(key: string, report: Report): Promise<Summary> {
    if (isClosed) throw new Error("it is closed");
    await link.ready().catch((cause) => {
      throw new Error(`cannot connect to Redis (${cause.message || cause.code})`, { cause });
    });
    return JSON.parse(await (link.client as unknown as Ledger).exchange(redisKey(name, key), JSON.stringify(report)));
  }

  async function close(): Promise<void> {
    await Promise.all(leavers.map((leave) => leave()));
    isClosed = true;
    link.client.disconnect();
  }

  return {
    exchange: (key, report) =>
      new Promise((resolve, reject) => {
        const cancelTimer = startTimer(TIMEOUT_MS, () => reject(new Error(`Redis did not answer in ${TIMEOUT_MS} ms`)));
        send(key, report).then(resolve, reject).finally(cancelTimer);
      }),
    beforeClose(leave) {
      if (closing) leave();
      else leavers.push(leave);
    },
    close: () => (closing ??= close()),
  };
}
