import { stations, visits } from "./data.js";
import { postVisits, readRecord, readStations } from "./pipeline.js";
import { describeStations, describeVisits, disagreements, showProgress } from "./report.js";
import { startService } from "./service.js";

async function timed<Result>(work: () => Promise<Result>): Promise<[Result, seconds: number]> {
  const startedAt = performance.now();
  return [await work(), (performance.now() - startedAt) / 1000];
}

/** On a service of its own, so that nothing is written twice to the one whose record was checked. */
async function timeOneAtATime(): Promise<number> {
  const { url, close } = await startService();
  const [, reading] = await timed(() => readStations(url, { concurrency: 1 }));
  const [, posting] = await timed(() => postVisits(url, visits, { concurrency: 1, onProgress: showProgress() }));
  await close();
  return reading + posting;
}

/** Runs the pipeline and prints what happened. Returns whether the service's record agrees. */
export async function run(service: string): Promise<boolean> {
  console.log(`Water-quality pipeline, on generated data, against ${service}`);
  const earlier = await readRecord(service);
  const fresh = visits.filter(({ id }) => !earlier.includes(id));

  console.log(`\nReading the latest values of ${stations.length} stations`);
  const [readings, reading] = await timed(() => readStations(service, { onProgress: showProgress() }));
  console.log(describeStations(readings));

  const skipped = visits.length - fresh.length;
  console.log(`\nPosting ${fresh.length} field visits${skipped ? ` (the service already has ${skipped} more)` : ""}`);
  const [outcomes, posting] = await timed(() => postVisits(service, fresh, { onProgress: showProgress() }));
  const record = await readRecord(service);
  console.log(describeVisits(outcomes));

  const wrong = disagreements(outcomes, record);
  if (wrong.length) console.log(`\nThe service's record DISAGREES about ${wrong.join(", ")}.`);
  else console.log(`\nThe service's record of ${record.length} visits agrees with every outcome, and has none twice.`);

  console.log(`\nFor comparison, the whole job one request at a time, on a fresh local service`);
  const slowly = await timeOneAtATime();
  console.log(
    `\nOne at a time: ${slowly.toFixed(1)} s. With fetchAll's defaults: ${(reading + posting).toFixed(1)} s.`,
  );
  return !wrong.length;
}
