/** Puts the body for each URL in `bodies`, as it comes. */
type Client = (urls: string[], bodies: (string | undefined)[]) => Promise<unknown>;

// Each peer gets ten attempts, as fetchAll has, and waits from 100 ms to 2 s. Those that can obey Retry-After do.
const RETRIES = 9;
const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 2000;

const getters = {
  async "p-retry"() {
    const { default: pRetry } = await import("p-retry");
    const options = { retries: RETRIES, minTimeout: FIRST_WAIT_MS, maxTimeout: LONGEST_WAIT_MS, randomize: true };
    return (url) =>
      pRetry(async () => {
        const response = await fetch(url);
        const body = await response.text();
        if (!response.ok) throw new Error(`HTTP ${response.status}`);
        return body;
      }, options);
  },
  async ky() {
    const { default: ky } = await import("ky");
    const delay = (attempt: number): number => FIRST_WAIT_MS * 2 ** (attempt - 1);
    const retry = { limit: RETRIES, delay, backoffLimit: LONGEST_WAIT_MS, jitter: true };
    return (url) => ky(url, { retry, timeout: false }).text();
  },
  async "undici RetryAgent"() {
    const { Agent, RetryAgent, request } = await import("undici");
    const options = { maxRetries: RETRIES, minTimeout: FIRST_WAIT_MS, maxTimeout: LONGEST_WAIT_MS };
    const dispatcher = new RetryAgent(new Agent(), options);
    return async (url) => (await request(url, { dispatcher })).body.text();
  },
} satisfies Record<string, () => Promise<(url: string) => Promise<string>>>;

export const OURS = "dogged, no options";

/** Each loads its libraries only when it is chosen. */
export const clients: Record<string, () => Promise<Client>> = {
  async [OURS]() {
    const { fetchAll } = await import("@dogged/fetch");
    return async (urls, bodies) => {
      for await (const { index, response } of fetchAll(urls)) bodies[index] = response?.text();
    };
  },
};

for (const [name, load] of Object.entries(getters)) {
  for (const concurrency of [4, 16, 128]) {
    clients[`${name}, ${concurrency} at once`] = async () => {
      const [{ default: pMap }, get] = await Promise.all([import("p-map"), load()]);
      return (urls, bodies) =>
        pMap(
          urls,
          async (url, index) => {
            bodies[index] = await get(url).catch(() => undefined);
          },
          { concurrency },
        );
    };
  }
}
