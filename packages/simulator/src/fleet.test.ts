import { createThrottle, type ThrottleOptions } from "@dogged/throttle";
import { describe, expect, test } from "vitest";
import { limiterOf } from "./limiters.js";
import { ModelStore } from "./model-store.js";
import { seeded } from "./random.js";
import { simulate } from "./simulate.js";
import { VirtualClock } from "./virtual-clock.js";

const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, i) => make(i));
const rate = { limit: 100, perMs: 1000 };
const twoASecond = { limit: 2, perMs: 1000 };
const byCost = { ...rate, cost: (cost: number) => cost };

/** Members that call through `wrap`, in virtual time. A call takes 20 ms. */
function modelFleet(seed = 1) {
  const random = seeded(seed);
  const clock = new VirtualClock(random);
  const ledger = new ModelStore(clock);
  const sent: { member: unknown; at: number; cost: number }[] = [];
  const inFlight = { now: 0, most: 0 };
  const sleep = (ms: number) => new Promise<void>((wake) => clock.after(ms, wake));
  function join(options: ThrottleOptions<[number]> = { rate }) {
    const store = ledger.connect(() => member.isCut);
    const throttle = createThrottle({ ...options, store });
    const call = throttle.wrap(async (cost: number) => {
      sent.push({ member, at: clock.now(), cost });
      inFlight.most = Math.max(inFlight.most, ++inFlight.now);
      await sleep(20);
      inFlight.now--;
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
    inFlight,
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

test("with the store away, a call that the share does not cover goes after a lease, as does a new key's", async () => {
  const { join, run, sleep } = modelFleet();
  const member = join({ rate: byCost, key: (cost) => (cost === 2 ? "new" : "known"), giveUpAfterMs: 1000 });
  await run(async () => {
    await member.send(1);
    await sleep(2000);
    member.isCut = true;
    await Promise.all([member.call(90), member.send(10, 2)]);
  });
  // The new key has a reserve of a tenth of the ceiling, which is five such calls each second.
  expect([member.sentIn(2000, 5000), member.sentIn(5000, 6000), member.sentIn(6000, 7000)]).toEqual([0, 6, 5]);
});

test("a member that loses the store while it is opening slowly speeds up alone", async () => {
  const { join, run, clock, inFlight } = modelFleet();
  const member = join({});
  clock.after(10, () => (member.isCut = true));
  await run(() => member.send(1000));
  expect(inFlight.most).toBeGreaterThan(8);
});

describe.each([
  { name: "2 a second", options: { rate: twoASecond }, cost: 1, calls: 8, busiest: 2, mostInFlight: 2 },
  { name: "a cost of 60 in 100", options: { rate: byCost }, cost: 60, calls: 4, busiest: 60, mostInFlight: 1 },
  {
    name: "2 a second, 1 at once",
    options: { rate: twoASecond, concurrency: 1 },
    cost: 1,
    calls: 8,
    busiest: 2,
    mostInFlight: 1,
  },
])("five members take turns at $name", ({ options, cost, calls, busiest, mostInFlight }) => {
  test.each([false, true])("and all finish within the ceilings (store lost midway: %s)", async (isLost) => {
    const { join, run, clock, busiestSecond, inFlight } = modelFleet();
    const members = times(5, () => join(options));
    for (const member of members) clock.after(4000, () => (member.isCut = isLost));
    await run(() => Promise.all(members.map((member) => member.send(calls, cost))));
    expect([busiestSecond(), inFlight.most]).toEqual([busiest, mostInFlight]);
  });
});

test("with the store away, members that outnumber the slots finish, and keep to the concurrency", async () => {
  const { join, run, clock, inFlight } = modelFleet();
  const members = times(5, () => join({ concurrency: 2 }));
  for (const member of members) clock.after(2000, () => (member.isCut = true));
  await run(() => Promise.all(members.map((member) => member.send(150))));
  expect(inFlight.most).toBe(2);
});

test("members that take turns get even shares", async () => {
  const { join, run } = modelFleet();
  const members = times(5, () => join({ rate: twoASecond }));
  await run(() => Promise.all(members.map((member) => member.send(12))));
  for (const member of members) expect(member.sentIn(0, 21_000)).toBeGreaterThanOrEqual(7);
});

test("two members whose reserves each stand in the way of the other's large call both send it", async () => {
  const { join, run, sleep, clock } = modelFleet();
  const members = times(2, () => join({ rate: byCost }));
  await run(async () => {
    await Promise.all(members.map((member) => member.call(25)));
    await sleep(3000);
    await Promise.all(members.map((member) => member.call(80)));
  });
  expect(clock.now()).toBeLessThan(5000);
});

test("what a member spent before it left is given back as it stops counting", async () => {
  const { join, run, sleep } = modelFleet();
  const [leaving, staying] = [
    join({ rate: { limit: 20, perMs: 60_000 } }),
    join({ rate: { limit: 20, perMs: 60_000 } }),
  ];
  await run(async () => {
    await leaving.send(10);
    await sleep(40_000);
    await leaving.send(10);
    await leaving.store.close();
    await staying.send(20);
  });
  const [early, late] = [staying.sentIn(60_000, 70_000), staying.sentIn(100_000, 110_000)];
  expect([early, late]).toEqual([10, 10]);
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

test.each([1000, 10_000])("four members spend an announced quota with a window of %i ms", async (ms) => {
  const scenario = { requests: 1450, latencyMs: 20, window: { limit: 100, ms, tells: "quota" }, clients: 4 } as const;
  const { overIdeal, refused, lost } = await simulate(scenario, 1, { isFleet: true });
  expect(lost).toBe(0);
  expect(overIdeal).toBeLessThan(1.15);
  expect(refused / scenario.requests).toBeLessThan(0.05);
});

test("a member that was suspended past its lease does not send on its old share", async () => {
  const { join, run, clock, busiestSecond } = modelFleet();
  // No timer of this member fires from 2.5 to 9.5 seconds.
  const resumed = (at: number) => (at > 2500 && at < 9500 ? 9500 : at);
  const now = () => clock.now();
  function startTimer(ms: number, callback: () => void) {
    const timer = clock.after(resumed(now() + ms) - now(), callback);
    return () => (timer.callback = undefined);
  }
  const [suspended, other] = [join({ rate, clock: { now, startTimer } }), join()];
  await run(() => Promise.all([suspended.send(400), other.send(900)]));
  expect(other.sentIn(8400, 9500)).toBeGreaterThanOrEqual(100);
  expect(busiestSecond()).toBe(100);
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
