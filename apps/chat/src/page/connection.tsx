import type { PollSnapshot } from "@dogged/poll";
import type { ReactElement } from "react";
import { hasStatus, reasonOf } from "./api.js";
import { countdown, useNow } from "./use-now.js";

type Snapshot = PollSnapshot<unknown>;

const isLimited = ({ error }: Snapshot): boolean => hasStatus(error, 429);

function stateOf(snapshot: Snapshot): [label: string, tone: "good" | "warning" | "bad" | "idle"] {
  if (snapshot.status === "offline") return ["Offline", "idle"];
  if (snapshot.status === "paused") return ["Paused", "idle"];
  if (isLimited(snapshot)) return ["Rate-limited", "warning"];
  if (snapshot.failures) return ["Reconnecting", "bad"];
  return snapshot.value ? ["Connected", "good"] : ["Connecting", "idle"];
}

function detailOf({ status, nextAt, failures, error }: Snapshot, now: number): string {
  if (status === "offline") return "Polling resumes with the network";
  if (status === "paused") return "Polling resumes when the tab is shown";
  const next = nextAt ? `Next poll in ${countdown(nextAt, now)}` : "Polling";
  return failures ? `${next} · ${reasonOf(error)}, failure ${failures}` : next;
}

export function Connection({ snapshot, onRefresh }: { snapshot: Snapshot; onRefresh: () => void }): ReactElement {
  const [label, tone] = stateOf(snapshot);
  return (
    <div className={`connection ${tone}`}>
      <strong role="status">{label}</strong>
      <span role="timer">{detailOf(snapshot, useNow())}</span>
      {/* A `disabled` button would lose the keyboard's focus. */}
      <button
        type="button"
        aria-disabled={isLimited(snapshot)}
        title={isLimited(snapshot) ? "The server has asked for this wait" : undefined}
        onClick={onRefresh}
      >
        Retry now
      </button>
    </div>
  );
}
