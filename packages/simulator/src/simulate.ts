import { fetchAll } from "@dogged/fetch";
import type { ThrottleOptions } from "@dogged/throttle";
import { modelDispatcher, type Observer } from "./dispatcher.js";
import { ModelStore } from "./model-store.js";
import { seeded } from "./random.js";
import { idealMs, type Scenario } from "./scenario.js";
import { ModelServer } from "./server.js";
import { VirtualClock } from "./virtual-clock.js";

/** The time between the starts of two clients. */
const STAGGER_MS = 30;
/** A job that takes longer than a day is an error. */
const LIMIT_MS = 86_400_000;

export interface Result {
  ms: number;
  /** The time of the good rows, over the ideal. */
  overIdeal: number;
  /** Requests that the server turned away for load or in an outage. */
  refused: number;
  /** When the last good row ended. */
  goodMs: number;
  /** Good rows that did not end `ok`. */
  lost: number;
  /** How many rows ended in each state. */
  states: Partial<Record<"ok" | "failed" | "unknown" | "unsent", number>>;
}

export interface SimulateOptions {
  throttle?: ThrottleOptions<[unknown]>;
  observe?: Observer;
  /** The clients are one fleet, on one store. */
  isFleet?: boolean;
}

/** Runs a scenario's job through the real `fetchAll`, in virtual time. One seed always gives the same result. */
export async function simulate(scenario: Scenario, seed: number, options: SimulateOptions = {}): Promise<Result> {
  const { requests, clients = 1, networkMs = 0, startUpMs = 0, method = "GET", bad } = scenario;
  const random = seeded(seed);
  const clock = new VirtualClock(random);
  const server = new ModelServer(scenario, clock, random);
  const ledger = new ModelStore(clock);
  const oneWayMs = (): number => (networkMs / 2) * (0.95 + 0.1 * random()) + 0.1;
  const states: Result["states"] = {};
  let [lost, goodMs] = [0, 0];

  async function runClient(first: number): Promise<void> {
    await new Promise<void>((start) => clock.after(first * STAGGER_MS, start));
    const rows = Array.from({ length: Math.ceil((requests - first) / clients) }, (_, i) => first + i * clients);
    const store = options.isFleet ? ledger.connect() : undefined;
    await fetchAll(
      rows.map((row) => ({ id: row, method, url: `http://model.invalid/${row}` })),
      {
        dispatcher: modelDispatcher(server, clock, { oneWayMs, startUpMs, observe: options.observe }),
        throttle: store ? { ...options.throttle, store } : options.throttle,
        onOutcome({ id, state }) {
          states[state] = (states[state] ?? 0) + 1;
          if (bad?.has(id as number)) return;
          goodMs = clock.now();
          if (state !== "ok") lost++;
        },
      },
    ).toArray();
    await store?.close();
  }

  await clock.run(() => Promise.all(Array.from({ length: clients }, (_, client) => runClient(client))), LIMIT_MS);
  const ms = clock.now();
  return { ms, goodMs, overIdeal: goodMs / idealMs(scenario), refused: server.refused, lost, states };
}
