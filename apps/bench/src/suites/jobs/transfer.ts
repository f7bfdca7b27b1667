// One download or upload through the library, as a program whose peak memory can be read.
import { openAsBlob } from "node:fs";
import { writeFile } from "node:fs/promises";
import { createFetch, fetchAll } from "@dogged/fetch";

const [kind, url = "", path = ""] = process.argv.slice(2);

async function form(): Promise<FormData> {
  const body = new FormData();
  body.set("file", await openAsBlob(path), "file.bin");
  return body;
}

if (kind === "createFetch") await (await createFetch()(url, { method: "POST", body: await form() })).text();
else {
  const read = (response: Response) => writeFile(path, response.body ?? "");
  const run = kind === "read" ? fetchAll([url], { read }) : fetchAll([{ url, method: "POST", body: await form() }]);
  for await (const { state, error } of run) if (state !== "ok") throw error;
}
