// Whole jobs through the real SDKs, with their own retries off, against a mock on loopback.
import { DynamoDBClient, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { listen } from "@dogged/flaky";
import { retryable } from "@dogged/retry";
import { request } from "@octokit/request";
import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { createThrottle } from "./index.js";

/** Answers request number n, from 1, with the `[status, body, headers]` that `script(n)` gives. */
async function serve(script) {
  const served = { count: 0 };
  const server = await listen((_, response) => {
    const [status, body, headers] = script(++served.count);
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  });
  onTestFinished(server.close);
  return Object.assign(served, { url: server.url });
}

const runAll = (count, call) => Promise.allSettled(Array.from({ length: count }, (_, row) => call(row)));

function openai(url) {
  const client = new OpenAI({ baseURL: url, apiKey: "key", maxRetries: 0 });
  return () => client.models.retrieve("model");
}

function dynamo(url) {
  const credentials = { accessKeyId: "id", secretAccessKey: "secret" };
  const client = new DynamoDBClient({
    endpoint: url,
    region: "local",
    defaultsMode: "standard",
    credentials,
    maxAttempts: 1,
  });
  return (row) => client.send(new PutItemCommand({ TableName: "rows", Item: { id: { N: `${row}` } } }));
}

test("no credit ends a job at once, with no retry", async () => {
  const server = await serve(() => [429, { error: { type: "insufficient_quota", message: "Check your plan" } }]);
  const results = await runAll(300, retryable(createThrottle({ concurrency: 1 }).wrap(openai(server.url))));
  expect(server.count).toBe(1);
  expect(results[0].reason).toBeInstanceOf(OpenAI.RateLimitError);
  expect(results[299].reason).toMatchObject({ name: "NoCreditError", message: "Check your plan" });
});

test("300 ordinary 400s are no outage", async () => {
  const server = await serve(() => [400, { __type: "x#ConditionalCheckFailedException", message: "It exists" }]);
  const results = await runAll(300, createThrottle({ giveUpAfterMs: 20_000 }).wrap(dynamo(server.url)));
  expect(new Set(results.map(({ reason }) => reason.name))).toEqual(new Set(["ConditionalCheckFailedException"]));
  expect(server.count).toBe(300);
});

test.each([
  ["AWS's throttling", dynamo, [400, { __type: "x#ThrottlingException" }, { "retry-after": "60" }]],
  [
    "GitHub's secondary limit",
    (baseUrl) => () => request("GET /", { baseUrl }),
    [403, { message: "You have exceeded a secondary rate limit" }],
  ],
  [
    "OpenAI's spent quota",
    openai,
    [429, {}, { "x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "1m0s" }],
  ],
])("%s pauses the throttle for its minute", async (_, connect, answer) => {
  const server = await serve(() => answer);
  const throttle = createThrottle({ clock: { now: () => 0, startTimer: () => () => {} } });
  await runAll(1, throttle.wrap(connect(server.url)));
  expect(Math.round((throttle.status().pausedUntil - Date.now()) / 60_000)).toBe(1);
});
