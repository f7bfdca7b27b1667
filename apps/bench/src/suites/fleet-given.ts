// Four processes that are told their shared limit, beside bottleneck's Redis mode. Needs nginx and redis-server.
import { printTable } from "../kit/table.js";
import { withFleet } from "./fleet/race.js";

const SECONDS = 20;
const CLIENTS = ["throttle.wrap", "fetchAll", "bottleneck", "throttle.wrap, no store"] as const;
const RACES = [
  { perSecond: 100, isTimer: false, clients: CLIENTS },
  { perSecond: 100, isTimer: true, clients: ["throttle.wrap", "bottleneck"] },
  { perSecond: 5000, isTimer: false, clients: CLIENTS },
] as const;

export default function run(): Promise<void> {
  return withFleet(async (race) => {
    const rows = [];
    for (const { perSecond, isTimer, clients } of RACES) {
      for (const who of clients) {
        // Both kinds of limiter may spend a second's calls at once, so nginx has to allow that.
        const burst = 2 * perSecond;
        const result = await race({
          who,
          processes: 4,
          perSecond,
          burst,
          isLimitGiven: true,
          isTimer,
          seconds: SECONDS,
        });
        const calls = result.ok + result.refused;
        rows.push({
          Limit: perSecond,
          Call: isTimer ? "timer" : "HTTP",
          Client: who,
          // The first second's calls leave at once, so the job is a second longer than it looks.
          "Of the limit, %": (100 * result.ok) / (perSecond * (result.ms / 1000 + 1)),
          Refused: result.refused,
          "Client CPU, µs": (1000 * result.cpuMs) / calls,
          "Redis CPU, µs": (1000 * result.redisCpuMs) / calls,
          "Redis commands": result.redisCommands / calls,
        });
      }
    }
    printTable("The limit given. CPU and commands are for each call", rows);
  });
}
