import { idealMs, type Scenario } from "@dogged/simulator";
import { isolated, start } from "../../kit/process.js";

export interface Score {
  overIdeal: number;
  /** Requests with no correct body at their position. */
  lost: number;
  refusedShare: number;
}

type Report = { startedAt: number; endedAt: number; lost: number };

/** Runs a client in each of `processes` fresh processes, which split the requests. */
export async function race(client: string, url: string, requests: number, processes = 1) {
  const job = { client, url, requests: requests / processes };
  const reports = await Promise.all(
    Array.from({ length: processes }, () => isolated<Report>(new URL("contestant.js", import.meta.url), job)),
  );
  const ms = Math.max(...reports.map((each) => each.endedAt)) - Math.min(...reports.map((each) => each.startedAt));
  return { ms, lost: reports.reduce((sum, each) => sum + each.lost, 0) };
}

/** Runs a client against a fresh server on loopback, each in a process of its own. */
export async function match(scenario: Scenario, client: string): Promise<Score> {
  const { requests, clients = 1 } = scenario;
  const { report: url, child } = await start<string>(new URL("serve.js", import.meta.url), scenario);
  try {
    const { ms, lost } = await race(client, url, requests, clients);
    const refused = Number(await (await fetch(`${url}/refused`)).text());
    return { overIdeal: ms / idealMs(scenario), lost, refusedShare: refused / requests };
  } finally {
    child.kill();
  }
}
