// node job.mjs fetch|openai ORIGIN JOURNAL COUNT CONCURRENCY
// A user's program on the built packages. It prints every input's outcome as JSON, if it lives to the end.
import { openJournal } from "@dogged/journal";

const [kind, origin, path, count, limit] = process.argv.slice(2);
const concurrency = Number(limit);
const inputs = Array.from({ length: Number(count) }, (_, at) => ({ id: `n${at}` }));
const journal = await openJournal(path);

async function withFetchAll() {
  const { fetchAll } = await import("@dogged/fetch");
  const requests = inputs.map(({ id }) => ({ id, url: origin, method: "POST", json: { input: id } }));
  const outcomes = await fetchAll(requests, { journal, concurrency }).toArray();
  return outcomes.map(({ state, response }) => (state === "ok" ? response.json().answer : state));
}

async function withOpenAi() {
  const [{ default: OpenAI }, { pool }] = await Promise.all([import("openai"), import("@dogged/pool")]);
  const client = new OpenAI({ baseURL: origin, apiKey: "not-a-real-key", maxRetries: 0 });
  const call = ({ id }, { signal }) => client.responses.create({ model: "mock", input: id }, { signal });
  const outcomes = await pool(inputs, journal.wrap(call, { id: ({ id }) => id }), { concurrency }).toArray();
  return outcomes.map(({ state, value, error }) => (state === "ok" ? value.answer : error.state));
}

const results = await (kind === "fetch" ? withFetchAll() : withOpenAi());
await journal.close();
console.log(JSON.stringify(results));
