// Processes that share one nginx limit which they were not told. Needs nginx and redis-server.
import { printTable } from "../kit/table.js";
import { withFleet } from "./fleet/race.js";

const SECONDS = 24;
const RACES = [
  { who: "fetchAll", perSecond: 100, burst: 20 },
  { who: "fetchAll, no store", perSecond: 100, burst: 20 },
  { who: "fetchAll", perSecond: 500, burst: 250 },
] as const;

export default function run(): Promise<void> {
  return withFleet(async (race) => {
    const rows = [];
    for (const { who, perSecond, burst } of RACES) {
      for (const processes of [4, 16]) {
        const { ms, ok, refused } = await race({
          who,
          processes,
          perSecond,
          burst,
          isLimitGiven: false,
          seconds: SECONDS,
        });
        const calls = perSecond * SECONDS;
        rows.push({
          nginx: `${perSecond} a second, burst ${burst}`,
          Client: who,
          Processes: processes,
          "Time over the ideal": ms / ((1000 * (calls - burst)) / perSecond),
          "Refused, %": (100 * refused) / calls,
          Lost: calls - ok,
        });
      }
    }
    printTable("No limit given", rows);
  });
}
