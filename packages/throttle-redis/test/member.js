// One process of a fleet, on the built packages. It prints a line for each call and each event of the store.
// It keeps calls waiting until its input ends. Then it finishes those, and prints how many it was asked for in all.
import { writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createThrottle } from "@dogged/throttle";
import { redisStore } from "@dogged/throttle-redis";

const CALLERS = 40;

const { connection, rate } = JSON.parse(process.argv[2]);
const print = (line) => writeSync(1, `${JSON.stringify(line)}\n`);

// All processes have this clock. A call is dated by the throttle's last look at it, so a busy machine cannot move it.
let lastNow = 0;
const clock = {
  now: () => (lastNow = Number(process.hrtime.bigint()) / 1e6),
  startTimer(ms, callback) {
    const timer = setTimeout(callback, Math.ceil(ms));
    return () => clearTimeout(timer);
  },
};

const store = redisStore({ connection });
const onEvent = ({ type, reason }) => reason === "store" && print({ event: type });
const call = createThrottle({ store, rate, clock, onEvent }).wrap(async () => {
  print({ at: lastNow });
  await sleep(5);
});
let asked = 0;
async function caller() {
  while (!process.stdin.readableEnded) {
    asked++;
    await call();
  }
}
process.stdin.resume();
await Promise.all(Array.from({ length: CALLERS }, caller));
await store.close();
print({ asked });
