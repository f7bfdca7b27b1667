import { expectTypeOf, test } from "vitest";
import { type BufferedResponse, createFetch, ensureOk, fetchAll } from "./index.js";

test("createFetch() can stand in for fetch", () => {
  expectTypeOf(createFetch()).toExtend<typeof fetch>();
  expectTypeOf(ensureOk(createFetch()("/", { method: "POST", repeatable: true }))).toEqualTypeOf<Promise<Response>>();
});

test("an outcome keeps its input's type, and is narrowed by its state", async () => {
  for await (const outcome of fetchAll([{ url: "/", row: 1 }], { read: (response) => response.text() })) {
    expectTypeOf(outcome.input.row).toEqualTypeOf<number>();
    if (outcome.state === "ok") expectTypeOf(outcome.value).toEqualTypeOf<string | undefined>();
    if (outcome.state === "ok" && !outcome.error) expectTypeOf(outcome.value).toEqualTypeOf<string>();
    if (outcome.state !== "ok") expectTypeOf(outcome.response).toEqualTypeOf<BufferedResponse | undefined>();
  }
});
