import { pool } from "@dogged/pool";

/** One client's scores, by the name of the server. */
export interface Standing<Score> {
  client: string;
  scores: Record<string, Score>;
}

/** Plays each client against each server. A match mostly waits, so `concurrency` of them run side by side. */
export async function tournament<Server, Score>(
  clients: readonly string[],
  servers: Record<string, Server>,
  match: (server: Server, client: string) => Promise<Score>,
  concurrency: number,
): Promise<Standing<Score>[]> {
  const standings = clients.map((client): Standing<Score> => ({ client, scores: {} }));
  const pairs = standings.flatMap((standing) =>
    Object.entries(servers).map(([name, server]) => ({ standing, name, server })),
  );
  for await (const outcome of pool(pairs, ({ server, standing }) => match(server, standing.client), { concurrency })) {
    if (outcome.state === "failed") throw outcome.error;
    outcome.input.standing.scores[outcome.input.name] = outcome.value;
  }
  return standings;
}
