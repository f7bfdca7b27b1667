import { execFile } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:https";
import { fileURLToPath } from "node:url";
import { listen, selfSigned } from "@dogged/flaky";
import { readSheet } from "read-excel-file/node";
import { describe, expect } from "vitest";
import { formOf, parseCsv, range, sendFile, test } from "../test/api.js";
import { workbook } from "../test/workbook.js";

const MAIN = fileURLToPath(new URL("../dist/main.js", import.meta.url));
const PAGE = readFileSync(new URL("../../../docs/recipes.md", import.meta.url), "utf8");

/** By heading, the commands of each recipe as the page has them. */
const commands = Object.fromEntries(
  PAGE.split(/^## /m)
    .slice(1)
    .map((section) => [section.split("\n")[0], [...section.matchAll(/```sh\n(.*?)```/gs)].map(([, text]) => text)]),
);

function runInShell(command, origin, folder, env) {
  const script = `dogged() { "$NODE" --liftoff-only "$MAIN" "$@"; }\n${command.replaceAll("https://api.example.org", origin)}`;
  const options = { cwd: folder, env: { ...process.env, NODE: process.execPath, MAIN, ...env } };
  return new Promise((resolve) =>
    execFile("sh", ["-c", script], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );
}

const visits = (minutesOf) =>
  `visit_id,minutes\n${range(250)
    .map((at) => `V${at},${minutesOf(at)}\n`)
    .join("")}`;
const someNegative = (at) => (at % 50 === 7 ? -1 : at);

/** Stores the records with minutes from 0 up, and gives one answer for each record. */
const store = (stored, records, keyOf) =>
  records.map((record) =>
    record.minutes < 0 ? { error: "minutes must not be negative" } : { id: stored.push(keyOf(record)), error: null },
  );

function expectLoaded(box, stored) {
  const rows = parseCsv(box.read("loaded.csv"));
  expect(rows.map(({ state }) => state)).toEqual(range(250).map((at) => (someNegative(at) < 0 ? "failed" : "ok")));
  expect(rows[7].error).toContain("minutes must not be negative");
  expect(stored).toHaveLength(245);
  for (const row of rows) if (row.state === "ok") expect(stored[row.new_id - 1]).toBe(row.visit_id);
}

/** By heading. `run(origin, { block, env })` runs one of the recipe's commands against a server. */
const cases = {
  async "Export a paginated API to CSV"({ box, api, run }) {
    const stations = range(450).map((at) => ({ code: `S${at}`, name: `Station "${at}", north` }));
    const server = await api(({ query: { cursor = "at 0", limit }, headers }, response) => {
      if (headers.authorization !== "Bearer s3cret-token") return void response.writeHead(401).end();
      const [from, to] = [Number(cursor.slice(3)), Number(cursor.slice(3)) + Number(limit)];
      return { data: stations.slice(from, to), next_cursor: to < stations.length ? `at ${to}` : null };
    });
    expect(await run(server.url, { env: { TOKEN: "s3cret-token" } })).toMatchObject({ code: 0 });
    expect(parseCsv(box.read("stations.csv"))).toMatchObject(stations);
  },

  async "Add a model's answer to a workbook"({ box, api, run }) {
    const server = await api(({ json }) => ({
      choices: [{ message: { content: json.messages[0].content.includes('"good"') ? "+ positive" : "- negative" } }],
      usage: { total_tokens: 12 },
    }));
    const reviews = range(12).map((at) => [`00${at}`, at % 2 ? 'It is "good"' : "It broke\ntwice"]);
    box.write("reviews.xlsx", workbook({ Reviews: [["Review ID", "Review"], ...reviews] }));
    const sheet = async () => (await readSheet(box.path("moods.xlsx"))).slice(1);
    const moodOf = (at) => (at % 2 ? "+ positive" : "- negative");
    const env = { API_KEY: "s3cret-key" };

    expect(await run(server.url, { env })).toMatchObject({ code: 0 });
    expect((await sheet()).map((row) => row[5])).toEqual(range(12).map((at) => (at < 5 ? moodOf(at) : null)));
    expect(await run(server.url, { env, block: 1 })).toMatchObject({ code: 0 });
    expect(await sheet()).toEqual(reviews.map((row, at) => [...row, "ok", 200, 1, moodOf(at), 12, null]));
    expect(server.calls).toHaveLength(12);
  },

  async "Outlive a token that expires"({ box, api, run }) {
    // A token lasts for 50 writes, which stands for a few seconds on any machine. It always outlives the resend of a
    // row that an older one was refused for, however many other writes overtake that.
    const stored = [];
    const refusedWith = new Map();
    let newest = 0;
    const server = await api(({ json, headers }, response) => {
      const token = Number(/^Bearer token-(\d+)$/.exec(headers.authorization)[1]);
      if (token <= (refusedWith.get(json.visit_id) ?? Math.floor(stored.length / 50))) {
        refusedWith.set(json.visit_id, token);
        return void response.writeHead(401).end();
      }
      newest = Math.max(newest, token);
      return { id: stored.push(json.visit_id), signedInAs: headers.authorization };
    });
    box.write("log-in.sh", '#!/bin/sh\necho >> log-ins\necho "token-$(grep -c "" log-ins)"\n');
    chmodSync(box.path("log-in.sh"), 0o755);
    box.write("visits.csv", visits(String));
    expect(await run(server.url)).toMatchObject({ code: 0 });
    expect([stored.length, new Set(stored).size, box.read("log-ins").length]).toEqual([250, 250, newest]);
    expect(newest).toBeGreaterThan(1);
    expect(box.read("results.csv") + box.read("results.csv.journal")).not.toContain("token-");
  },

  async "Use a private CA and a client certificate"({ box, run }) {
    const [own, client] = [selfSigned(), selfSigned()];
    const server = await listen(
      createServer({ ...own, ca: client.cert, requestCert: true }, ({ url }, response) =>
        response.end(JSON.stringify({ name: `Station ${url?.at(-1)}` })),
      ),
    );
    const files = { "company-ca.pem": own.cert, "client.pem": client.cert, "client-key.pem": client.key };
    for (const [name, pem] of Object.entries(files)) box.write(name, pem);
    box.write("stations.csv", "id\n1\n2\n");
    const [trusting, untrusting] = [await run(server.url), await box.run([server.url])];
    await server.close();
    expect(trusting).toMatchObject({ code: 0 });
    expect(parseCsv(box.read("names.csv")).map(({ name }) => name)).toEqual(["Station 1", "Station 2"]);
    expect(untrusting).toMatchObject({ code: 1, stderr: expect.stringContaining("(see --cacert)") });
  },

  async "Load a CSV, 100 records to a request"({ box, api, run }) {
    const stored = [];
    const server = await api(({ json }) => ({ results: store(stored, json.records, ({ visit_id }) => visit_id) }));
    box.write("visits.csv", visits(someNegative));
    expect(await run(server.url)).toMatchObject({ code: 1 });
    expectLoaded(box, stored);

    box.write(
      "visits.csv",
      visits((at) => at),
    );
    expect(await run(server.url)).toMatchObject({ code: 0 });
    expect(server.calls.map(({ json }) => json.records.length).sort()).toEqual([100, 100, 5, 50]);
    expect(new Set(stored).size).toBe(250);
  },

  async "Load a CSV through GraphQL that throttles"({ box, api, run }) {
    const stored = [];
    let calls = 0;
    const server = await api(({ json: { variables } }) =>
      [2, 3].includes(++calls)
        ? { errors: [{ message: "Throttled", extensions: { code: "THROTTLED" } }] }
        : { data: { addVisits: store(stored, variables.rows, ({ key }) => key) } },
    );
    box.write("visits.csv", visits(someNegative));
    expect(await run(server.url)).toMatchObject({ code: 1 });
    expectLoaded(box, stored);
    expect(server.calls).toHaveLength(5);
    expect(server.calls[0].json.query).toContain("{ addVisits(rows: $rows) { id error } }");
  },

  async "Download a file for each row"({ box, api, run }) {
    const contentOf = (id) =>
      Buffer.from(
        range(2000)
          .map((at) => `${id}:${at}`)
          .join(),
      );
    const cut = new Set();
    const server = await api((call, response) => {
      const id = Number(call.path.split("/")[2]);
      sendFile(call, response, contentOf(id), id % 3 === 0 && !cut.has(id) && cut.add(id) ? 5000 : undefined);
    });
    box.write("reports.csv", `id\n${range(300).join("\n")}\n`);
    expect(await run(server.url)).toMatchObject({ code: 0 });
    expect(readdirSync(box.path("reports"))).toHaveLength(300);
    for (const id of range(300)) expect(box.read(`reports/${id}.pdf`)).toBe(`${contentOf(id)}`);
    expect(server.calls.filter(({ headers }) => headers.range === "bytes=5000-")).toHaveLength(100);
  },

  async "Upload a file for each row"({ box, api, run }) {
    const received = {};
    const server = await api(async (call) => {
      const { photo, caption } = Object.fromEntries(await formOf(call));
      received[photo.name] = [photo.type, await photo.text(), caption];
      return { id: `id of ${photo.name}` };
    });
    mkdirSync(box.path("photos"));
    box.write("photos/a.jpg", "first");
    box.write("photos/b é.png", "second");
    box.write("photos.csv", "file,caption\na.jpg,@photos.csv\nb é.png,Dawn; rain\n");
    expect(await run(server.url)).toMatchObject({ code: 0 });
    expect(received).toEqual({
      "a.jpg": ["image/jpeg", "first", "@photos.csv"],
      "b é.png": ["image/png", "second", "Dawn; rain"],
    });
    expect(parseCsv(box.read("uploaded.csv")).map(({ photo_id }) => photo_id)).toEqual([
      "id of a.jpg",
      "id of b é.png",
    ]);
  },
};

describe.concurrent("docs/recipes.md", () => {
  test("every recipe has a test", () => {
    expect(Object.keys(cases).sort()).toEqual(Object.keys(commands).sort());
  });

  for (const [heading, check] of Object.entries(cases)) {
    test(heading, async ({ box, api }) => {
      const run = (origin, { block = 0, env } = {}) => runInShell(commands[heading][block], origin, box.path(""), env);
      await check({ box, api, run });
    });
  }
});
