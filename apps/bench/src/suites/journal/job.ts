// node job.js ORIGIN COUNT [JOURNAL]
// Posts COUNT visits with fetchAll, and prints how many seconds that took, with the journal's opening and closing.
import { fetchAll, type RequestSpec } from "@dogged/fetch";
import { openJournal } from "@dogged/journal";
import { visit } from "../cli/rows.js";

const [origin, count, path] = process.argv.slice(2);

function* requests(): Generator<RequestSpec> {
  for (let at = 0; at < Number(count); at++) {
    yield { id: `v${at}`, url: `${origin}/small/1`, method: "POST", json: visit(at) };
  }
}

const startedAt = performance.now();
const journal = path === undefined ? undefined : await openJournal(path);
for await (const outcome of fetchAll(requests(), { journal })) {
  if (outcome.state !== "ok") throw outcome.error;
  outcome.response.json();
}
await journal?.close();
console.error((performance.now() - startedAt) / 1000);
