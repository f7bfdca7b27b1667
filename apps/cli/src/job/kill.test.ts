import { seededRandom } from "@dogged/flaky";
import { test, until } from "../../test/dogged.js";

const ROWS = 1000;
const KILLS = 8;
const CONCURRENCY = 16;

test("1,000 POSTs through eight kills: none twice, none lost, and only those in flight unknown", async ({
  box,
  expect,
}) => {
  const random = seededRandom(4);
  const killPoints = Array.from({ length: KILLS }, (_, at) => Math.floor((at + random() * 0.8) * 120) + 1);
  let run: ReturnType<typeof box.start>;
  const server = await box.serve({
    latencyMs: () => Math.floor(random() * 4),
    script() {
      if (killPoints.includes(server.received.length)) run.child.kill("SIGKILL");
      return undefined;
    },
  });
  const ids = Array.from({ length: ROWS }, (_, at) => `v${at}`);
  box.write("in.csv", `id\n${ids.join("\n")}\n`);
  const args = [
    "in.csv",
    "-X",
    "POST",
    "--url",
    server.url,
    "--id",
    "id",
    "-o",
    "out.jsonl",
    "--concurrency",
    `${CONCURRENCY}`,
  ];

  const shownOk = new Set<string>();
  for (let kill = 0; kill < KILLS; kill++) {
    run = box.start(args);
    expect((await run.ended).code).toBeNull();
    await until(() => server.sockets.size === 0);
    for (const [, id] of box.read("out.jsonl").matchAll(/"id":"(\w+)","state":"ok"/g)) shownOk.add(id);
  }
  await box.run(args);

  const results = box.results();
  const applied = server.applied.map(({ body }) => JSON.parse(body).id);
  const appliedOnce = new Set(applied);
  expect(appliedOnce.size).toBe(applied.length);
  expect(results.map(({ index, id }) => [index, id])).toEqual([...ids.entries()]);
  expect(results.filter(({ state, id }) => state === "ok" && !appliedOnce.has(id))).toEqual([]);

  // Each kill struck as a request arrived, so at least that one was in flight, and at most a full set.
  const notOk = results.filter(({ state }) => state !== "ok");
  expect(new Set(notOk.map(({ state, error }) => `${state}: ${error}`))).toEqual(
    new Set(["unknown: In flight when the run was killed"]),
  );
  expect(notOk.length).toBeGreaterThanOrEqual(KILLS);
  expect(notOk.length).toBeLessThanOrEqual(KILLS * CONCURRENCY);
  expect(notOk.filter(({ id }) => shownOk.has(id))).toEqual([]);
});
