import { createFetch, ensureOk, type FetchAllOptions, type FetchOutcome, fetchAll } from "@dogged/fetch";
import { stations, type Visit } from "./data.js";

type Pace = Pick<FetchAllOptions, "concurrency" | "onProgress">;

export function readStations(service: string, pace: Pace): Promise<FetchOutcome[]> {
  const requests = stations.map((id) => ({ id, url: `${service}/stations/${id}/latest` }));
  return fetchAll(requests, pace).toArray();
}

/** The service takes under a tenth of a second to store a visit. One that is still absent after this never came. */
const SHOWN_WITHIN_MS = 500;

const get = createFetch({ maxAttempts: 5 });

/** Only the service's own word counts. Any other answer throws, and leaves the visit unknown. */
async function isStored(url: string, signal: AbortSignal): Promise<boolean> {
  const response = await get(url, { signal, redirect: "error" });
  await response.body?.cancel();
  return response.status !== 404 && (await ensureOk(response)).ok;
}

export function postVisits(service: string, visits: readonly Visit[], pace: Pace): Promise<FetchOutcome[]> {
  const requests = visits.map((json) => ({ id: json.id, url: `${service}/visits`, method: "POST", json }));
  return fetchAll(requests, {
    ...pace,
    verify: ({ id }, { signal }) => isStored(`${service}/visits/${id}`, signal),
    verifyAfterMs: SHOWN_WITHIN_MS,
  }).toArray();
}

/** The id of each visit that the service holds, once for each time that it was stored. */
export async function readRecord(service: string): Promise<string[]> {
  const response = await ensureOk(get(`${service}/visits`));
  return response.json();
}
