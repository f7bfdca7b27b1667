import type { FetchOutcome, FetchProgress } from "@dogged/fetch";
import type { Reading } from "./data.js";

const row = (label: string, count: number, rest = ""): string =>
  `  ${label.padEnd(9)}${String(count).padStart(4)}  ${rest}`.trimEnd();

function cause({ response, error }: FetchOutcome): string {
  if (response) return `${response.status} ${response.text().slice(0, 80)}`.trim();
  return `no answer (${(error as NodeJS.ErrnoException).code ?? (error as Error).message})`;
}

/** A bar on a terminal, and elsewhere a line as each quarter is done. */
export function showProgress(): (progress: FetchProgress) => void {
  let quarters = 0;
  return ({ done, total = done, inFlight, retries }) => {
    const bar = "#".repeat((24 * done) / total).padEnd(24, ".");
    const line = `  [${bar}] ${done}/${total}, ${inFlight} in flight, ${retries} retried`;
    const reached = Math.floor((4 * done) / total);
    if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${line}${done < total ? "" : "\n"}`);
    else if (reached > quarters) console.error(line);
    quarters = reached;
  };
}

export function describeStations(outcomes: FetchOutcome[]): string {
  const read = outcomes.flatMap((each) =>
    each.state === "ok" ? { id: each.id, ...each.response.json<Reading>() } : [],
  );
  const [murkiest] = read.toSorted((a, b) => b.turbidityNtu - a.turbidityNtu);
  const worst = murkiest && `the murkiest is ${murkiest.id}: ${murkiest.turbidityNtu} NTU, pH ${murkiest.ph}`;
  const missing = outcomes.filter(({ state }) => state !== "ok").map((each) => `    ${each.id}  ${cause(each)}`);
  return [row("read", read.length, worst), ...missing].join("\n");
}

/** Such as "V-001..V-017, V-019", for outcomes that are in input order. */
function spans(outcomes: FetchOutcome[]): string {
  const starts = outcomes.filter(({ index }, at) => outcomes[at - 1]?.index !== index - 1);
  const ends = outcomes.filter(({ index }, at) => outcomes[at + 1]?.index !== index + 1);
  const all = starts.map((start, at) => (start === ends[at] ? start.id : `${start.id}..${ends[at]?.id}`));
  return all.map((span, at) => `${at % 6 ? " " : "\n    "}${span}`).join(",");
}

export function describeVisits(outcomes: FetchOutcome[]): string {
  const inState = (wanted: FetchOutcome["state"]): FetchOutcome[] => outcomes.filter(({ state }) => state === wanted);
  const section = (label: string, these: FetchOutcome[]): string[] => [
    row(label, these.length),
    ...these.map((each) => `    ${each.id}  ${cause(each)}`),
  ];
  const stored = inState("ok");
  const found = stored.filter(({ verified }) => verified).length;
  const resent = stored.filter(({ attempts }) => attempts > 1).length;
  const unsent = inState("unsent");
  return [
    row("stored", stored.length, `${found} found by a lookup, ${resent} sent again`) + spans(stored),
    ...section("rejected", inState("failed")),
    ...section("unknown", inState("unknown")),
    ...(unsent.length > 0 ? section("unsent", unsent) : []),
  ].join("\n");
}

/** The visits whose outcome the service's record contradicts, or that it holds twice. */
export function disagreements(outcomes: FetchOutcome[], record: string[]): FetchOutcome["id"][] {
  const wrong = ({ id, state }: FetchOutcome): boolean => {
    const copies = record.filter((each) => each === id).length;
    return state === "unknown" ? copies > 1 : copies !== Number(state === "ok");
  };
  return outcomes.filter(wrong).map(({ id }) => id);
}
