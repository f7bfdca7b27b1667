import { type Flaky, type Reply, type Seen, seeded, seededRandom, startFlaky } from "@dogged/flaky";
import { readingFor, stations, type Visit } from "./data.js";

const faults = seeded(11, [
  [0.03, { status: 503, headers: { "retry-after": "0" } }],
  [0.015, 500],
  [0.01, "apply-reset"],
  [0.005, "apply-500"],
]);

function complaint({ station, ph }: Visit): string | undefined {
  if (!stations.includes(station)) return "no such station";
  if (!(ph >= 0 && ph <= 14)) return "pH must be from 0 to 14";
}

/**
 * A water-quality service that answers out of order and sometimes fails. Its answer to a POST carries nothing that
 * says which visit it is about, and it stores a visit as often as it is sent.
 */
export function startService(): Promise<Flaky> {
  const record: string[] = [];
  function handle({ method, path, body }: Seen): Reply {
    const station = /^\/stations\/(.+)\/latest$/.exec(path)?.[1];
    if (station && stations.includes(station)) return { body: readingFor(station) };
    const visitId = /^\/visits\/(.+)$/.exec(path)?.[1];
    if (visitId && record.includes(visitId)) return { body: { id: visitId } };
    if (path !== "/visits") return { status: 404 };
    if (method !== "POST") return { body: record };
    const visit: Visit = JSON.parse(body);
    const problem = complaint(visit);
    if (problem) return { status: 422, body: problem };
    record.push(visit.id);
    return { status: 201 };
  }
  return startFlaky({ handle, script: faults, latencyMs: ({ path, body }) => 10 + 20 * seededRandom(path + body)() });
}
