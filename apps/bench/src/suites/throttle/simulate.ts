import { createThrottle, type Permit, type ThrottleStatus, type Ticket, type Verdict } from "@dogged/throttle";
import { seeded } from "./random.js";
import { CPU_MS, idealMs, type Scenario } from "./scenario.js";
import { ModelServer } from "./server.js";
import { VirtualClock } from "./virtual-clock.js";

// As fetchAll has them.
const MAX_ATTEMPTS = 10;
const LOOK_AHEAD = 4096;
const backoffMs = (failures: number): number => Math.min(2000, 10 * 2 ** failures);

export interface Result {
  ms: number;
  overIdeal: number;
  refusedShare: number;
  /** Items that were sent and never succeeded. */
  failed: number;
  /** Items that the throttle turned away before they were sent. */
  unsent: number;
}

/** Hears of each answer. */
export type Observer = (sentAt: number, verdict: Verdict, status: ThrottleStatus) => void;

/** Runs a scenario's job through the real throttle, in virtual time. */
export async function simulate(scenario: Scenario, seed: number, observe?: Observer): Promise<Result> {
  const { requests, clients = 1, networkMs = 0, unrepeatable = false } = scenario;
  const random = seeded(seed);
  const clock = new VirtualClock(random);
  const server = new ModelServer(scenario, clock, random);
  const result = { ms: 0, failed: 0, unsent: 0 };
  const oneWayMs = (): number => (networkMs / 2) * (0.95 + 0.1 * random()) + 0.1;

  function startClient(first: number): void {
    const lane = createThrottle({ clock }).lane();
    let next = first;
    let busyUntil = 0;

    function startItem(): void {
      if (next >= requests) return;
      const item = next;
      next += clients;
      const ticket: Ticket = { key: "", args: [], unrepeatable, maxWaitMs: Infinity };
      let sends = 0;
      let charged = 0;
      const finish = (loss?: "failed" | "unsent"): void => {
        if (loss) result[loss]++;
        result.ms = clock.now();
        clock.after(0, startItem);
      };
      const attempt = (): void => void lane.acquire(ticket).then(send, () => finish(sends ? "failed" : "unsent"));
      const settle = (permit: Permit, verdict: Verdict): void => {
        // fetchAll lets Retry-After overrule a quota.
        if (!permit.release(verdict.retryAfterMs ? { ...verdict, quota: undefined } : verdict)) charged++;
        if (verdict.kind === "success") finish();
        else if (charged >= MAX_ATTEMPTS || (unrepeatable && verdict.kind !== "refusal")) finish("failed");
        else clock.startTimer(Math.max(random() * backoffMs(charged), verdict.retryAfterMs ?? 0), attempt);
      };
      const send = (permit: Permit): void => {
        const sentAt = clock.now();
        sends++;
        permit.sent();
        const receive = (verdict: Verdict): void => {
          busyUntil = Math.max(busyUntil, clock.now()) + CPU_MS;
          clock.after(busyUntil - clock.now(), () => {
            settle(permit, verdict);
            observe?.(sentAt, verdict, lane.status());
          });
        };
        clock.after(oneWayMs(), () =>
          server.handle(item, (verdict) => clock.after(oneWayMs(), () => receive(verdict))),
        );
      };
      attempt();
    }
    for (let i = 0; i < LOOK_AHEAD; i++) startItem();
  }

  for (let client = 0; client < clients; client++) clock.after(client * 30, () => startClient(client));
  await clock.run();
  return { ...result, overIdeal: result.ms / idealMs(scenario), refusedShare: server.refused / requests };
}
