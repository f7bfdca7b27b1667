import { serveJob } from "../../kit/process.js";

export interface Reading {
  items: number;
  seconds: number;
  megabytes: number;
}

const clients = {
  dogged: async () => (await import("@dogged/fetch")).paginate,
  async got() {
    const { got } = await import("got");
    return (url: string) => got.paginate(url, { responseType: "json" });
  },
};

await serveJob(async ({ client, url }: { client: keyof typeof clients; url: string }): Promise<Reading> => {
  const paginate: (url: string) => AsyncIterable<unknown> = await clients[client]();
  const startedAt = performance.now();
  let items = 0;
  for await (const _ of paginate(url)) items++;
  const seconds = (performance.now() - startedAt) / 1000;
  return { items, seconds, megabytes: (process.resourceUsage().maxRSS * 1024) / 1e6 };
});
