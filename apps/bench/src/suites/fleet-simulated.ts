// Fleets too large for one machine, in virtual time, on a model of the store.
import { simulate } from "@dogged/simulator";
import { printTable } from "../kit/table.js";

const SECONDS = 60;
const SEED = 1;

export default async function run(): Promise<void> {
  const rows = [];
  for (const perSecond of [100, 1000]) {
    for (const rate of [{ limit: perSecond, perMs: 1000 }, undefined]) {
      const requests = perSecond * SECONDS;
      const scenario = { requests, latencyMs: 20, range: 2, bucket: { perSecond, burst: perSecond }, clients: 200 };
      const { overIdeal, refused, lost } = await simulate(scenario, SEED, { isFleet: true, throttle: { rate } });
      rows.push({
        Limit: `${perSecond} a second, ${rate ? "given" : "not given"}`,
        "Time over the ideal": overIdeal,
        "Refused, %": (100 * refused) / requests,
        Lost: lost,
      });
    }
  }
  printTable("200 members", rows);
}
