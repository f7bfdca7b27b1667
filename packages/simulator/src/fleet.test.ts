import { createThrottle, type ThrottleOptions } from "@dogged/throttle";
import { expect, test } from "vitest";
import { limiterOf } from "./limiters.js";
import { ModelStore } from "./model-store.js";
import { seeded } from "./random.js";
import { simulate } from "./simulate.js";
import { VirtualClock } from "./virtual-clock.js";

const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, i) => make(i));
const rate = { limit: 100, perMs: 1000 };
const byCost = { ...rate, cost: (cost: number) => cost };

/** Members that call through `wrap`, in virtual time. A call takes 20 ms. */
function modelFleet(seed = 1) {
  const random = seeded(seed);
  const clock = new VirtualClock(random);
  const ledger = new ModelStore(clock);
  const sent: { member: unknown; at: number; cost: number }[] = [];
  const sleep = (ms: number) => new Promise<void>((wake) => clock.after(ms, wake));
  function join(options: ThrottleOptions<[number]> = { rate }) {
    const store = ledger.connect(() => member.isCut);
    const throttle = createThrottle({ ...options, store });
    const call = throttle.wrap((cost: number) => {
      sent.push({ member, at: clock.now(), cost });
      return sleep(20);
    });
    const member = {
      isCut: false,
      store,
      throttle,
      call,
      send: (count: number, cost = 1) => Promise.all(times(count, () => call(cost))),
      sentIn: (from: number, to: number) => sent.filter((c) => c.member === member && c.at >= from && c.at < to).length,
    };
    return member;
  }
  function busiestSecond() {
    const window: typeof sent = [];
    let most = 0;
    for (const call of sent) {
      window.push(call);
      while ((window[0] ?? call).at <= call.at - 1000) window.shift();
      most = Math.max(
        most,
        window.reduce((sum, { cost }) => sum + cost, 0),
      );
    }
    return most;
  }
  return {
    random,
    clock,
    ledger,
    join,
    sleep,
    busiestSecond,
    run: <T>(job: () => Promise<T>) => clock.run(job, 900_000),
  };
}

test("busy members share evenly, and an idle one keeps only a reserve", async () => {
  const { join, run, busiestSecond } = modelFleet();
  const [idle, busy] = [join(), times(3, () => join())];
  await run(() => Promise.all([idle.send(50), ...busy.map((member) => member.send(600))]));
  for (const member of busy)
    expect(member.sentIn(5000, 15_000) / 10).toSatisfy((each: number) => each > 30 && each < 34);
  expect(busiestSecond()).toBe(100);
});

test("a dead member's share goes to the others within six seconds", async () => {
  const { join, run, sleep } = modelFleet();
  const [dying, survivor] = [join(), join()];
  await run(async () => {
    dying.send(1000).catch(() => {});
    const job = survivor.send(1500);
    await sleep(5000);
    dying.isCut = true;
    await Promise.all([dying.store.close(), job]);
  });
  expect(survivor.sentIn(11_000, 16_000)).toBeGreaterThanOrEqual(480);
});

test("with the store away, an idle member's reserve carries its calls, and those of a new throttle", async () => {
  const { join, run, sleep, busiestSecond } = modelFleet();
  const [idle, busy] = [join(), join()];
  await run(async () => {
    const job = busy.send(3000);
    await idle.send(1);
    await sleep(10_000);
    idle.isCut = busy.isCut = true;
    await idle.send(20);
    expect(await createThrottle({ store: idle.store, rate }).wrap(() => "sent")()).toBe("sent");
    await job;
  });
  expect(busiestSecond()).toBeLessThanOrEqual(100);
});

test("with the store away, a call that its share can never cover is turned away in the end", async () => {
  const { join, run, clock } = modelFleet();
  const member = join({ rate: byCost, giveUpAfterMs: 10_000 });
  await run(async () => {
    await member.send(1);
    member.isCut = true;
    await expect(member.call(90)).rejects.toMatchObject({ name: "StoreError", state: "unsent" });
    await member.send(1);
  });
  expect(clock.now()).toSatisfy((ms: number) => ms > 10_000 && ms < 11_000);
});

test("calls that cost more than an even share get their turn among small ones", async () => {
  const { join, run, busiestSecond } = modelFleet();
  const [large, small] = [join({ rate: byCost }), times(3, () => join({ rate: byCost }))];
  await run(() => Promise.all([...small.map((member) => member.send(1000)), large.send(5, 80)]));
  expect(large.sentIn(0, 15_000)).toBe(5);
  expect(busiestSecond()).toBeLessThanOrEqual(100);
});

test.each(times(8, (seed) => seed))(
  "the ceiling holds through random joins, costs and outages (seed %i)",
  async (seed) => {
    const { join, run, sleep, random, busiestSecond } = modelFleet(seed);
    async function live() {
      await sleep(10_000 * random());
      const member = join({ rate: byCost });
      const mostCost = 1 + 99 * random() ** 3;
      for (let round = 0; round < 4; round++) {
        const job = Promise.all(
          times(Math.ceil(20 * random()), () => member.call(Math.ceil(8 * mostCost * random()) / 8)),
        );
        member.isCut = random() < 0.3;
        await sleep(1500 * random());
        member.isCut = false;
        await Promise.all([job, sleep(300)]);
      }
      await member.store.close();
    }
    await run(() => Promise.all(times(6, live)));
    expect(busiestSecond()).toBeLessThanOrEqual(100);
  },
);

test("a used-up quota holds back a member that has never called the server", async () => {
  const { join, run, sleep } = modelFleet();
  const first = join({ classify: () => ({ kind: "success", quota: { remaining: 0, resetMs: 30_000 } }) });
  const second = join({});
  await run(async () => {
    await first.send(1);
    await sleep(100);
    await second.send(1);
  });
  expect([second.sentIn(0, 30_000), second.sentIn(30_000, 30_100)]).toEqual([0, 1]);
});

test("of many idle members, a process keeps only a few reporting", async () => {
  const { join, run, sleep, ledger } = modelFleet();
  const [withCeiling, without] = [join({ rate, key: String }), join({})];
  await run(async () => {
    await Promise.all([without.send(1), ...times(20, (key) => withCeiling.call(key))]);
    await sleep(310_000);
    const before = ledger.exchanges;
    await sleep(10_000);
    expect(Math.round((ledger.exchanges - before) / 10)).toBe(16);
  });
});

test("a member that joins starts from the rate that the fleet has learned", async () => {
  const { join, run, sleep, clock } = modelFleet();
  const limiter = limiterOf({ requests: 0, latencyMs: 0, bucket: { perSecond: 100, burst: 20 } });
  const classify = () => (limiter(clock.now()).status === 200 ? "success" : "refusal");
  const [first, second] = [join({ classify }), join({ classify })];
  await run(async () => {
    const job = first.send(1500);
    await sleep(10_000);
    await second.send(1);
    expect(second.throttle.status().rate).toSatisfy((perSecond: number) => perSecond > 40 && perSecond < 60);
    await job;
  });
});

test.each([4, 16])("%i members learn one silent limit", async (clients) => {
  const scenario = { requests: 3200, latencyMs: 20, bucket: { perSecond: 100, burst: 20 }, clients };
  const { overIdeal, refused, lost } = await simulate(scenario, 1, { isFleet: true });
  expect(lost).toBe(0);
  expect(overIdeal).toBeLessThan(1.2);
  expect(refused / scenario.requests).toBeLessThan(0.05);
});

test.each([rate, undefined])("200 members on one limit lose nothing (ceiling: %j)", async (given) => {
  const scenario = { requests: 2000, latencyMs: 20, bucket: { perSecond: 100, burst: 100 }, clients: 200 };
  const { states } = await simulate(scenario, 1, { isFleet: true, throttle: { rate: given } });
  expect(states).toEqual({ ok: 2000 });
});
