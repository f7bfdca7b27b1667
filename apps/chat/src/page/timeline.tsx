import type { PollSnapshot } from "@dogged/poll";
import type { ReactElement } from "react";
import type { PollRecord } from "./use-feed.js";
import { useNow } from "./use-now.js";

/** The bars' scale grows past this to fit the longest gap. */
const MIN_SCALE_MS = 20_000;

export function Timeline({ polls, snapshot }: { polls: PollRecord[]; snapshot: PollSnapshot<unknown> }): ReactElement {
  const now = useNow();
  const lastAt = polls[0]?.endedAt ?? now;
  const plannedMs = (snapshot.nextAt ?? now) - lastAt;
  const scaleMs = Math.max(MIN_SCALE_MS, plannedMs, ...polls.map(({ gapMs = 0 }) => gapMs));
  const bar = (className: string, ms: number): ReactElement => (
    <span className={className} style={{ width: `${(100 * ms) / scaleMs}%` }} />
  );
  const seconds = (ms: number): string => `${(Math.max(ms, 0) / 1000).toFixed(1)} s`;

  return (
    <section className="card timeline">
      <table>
        <caption>Polls, newest first</caption>
        <thead>
          <tr>
            <th>Poll</th>
            <th colSpan={2}>Gap before it</th>
            <th>Result</th>
          </tr>
        </thead>
        <tbody>
          <tr className="idle">
            <td>Next</td>
            <td>
              {bar("planned", plannedMs)}
              {bar("bar", now - lastAt)}
            </td>
            <td>{seconds(now - lastAt)}</td>
            <td>{snapshot.status}</td>
          </tr>
        </tbody>
        <tbody>
          {polls.map(({ number, gapMs, failure }) => (
            <tr key={number} className={failure === "HTTP 429" ? "warning" : failure ? "bad" : "good"}>
              <td>{number}</td>
              <td>{gapMs !== undefined && bar("bar", gapMs)}</td>
              <td>{gapMs !== undefined && seconds(gapMs)}</td>
              <td>{failure ?? "OK"}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
