import type { ReactElement, RefObject } from "react";
import type { Message } from "../protocol.js";
import { reasonOf } from "./api.js";
import { headOf, isWrittenBy } from "./outbox.js";
import { OutgoingMessage } from "./outgoing-message.js";
import type { Session } from "./session.js";
import type { Outgoing } from "./user.js";

interface Props {
  session: Session;
  /** Undefined until a poll has succeeded. */
  messages: Message[] | undefined;
  outgoing: Outgoing[];
  pollError: unknown;
  log: RefObject<HTMLDivElement | null>;
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

function noticeOf({ messages, outgoing, pollError }: Props): string | undefined {
  if (!messages) return pollError ? `Could not load the messages (${reasonOf(pollError)}).` : "Loading the messages…";
  if (!messages.length && !outgoing.length) return "No messages yet. Open this page in a second window and say hello.";
  return undefined;
}

export function Messages(props: Props): ReactElement {
  const { session, messages = [], outgoing, log } = props;
  const notice = noticeOf(props);
  const head = headOf(outgoing);

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: The keyboard must be able to scroll it.
    <div className="messages" role="log" aria-label="Messages" tabIndex={0} ref={log}>
      <ol>
        {messages.map((message) => (
          <li key={message.id} className={isWrittenBy(session.user, message) ? "own" : undefined}>
            <small>
              <bdi>{message.author}</bdi> {clock.format(message.sentAt)}
            </small>
            <p dir="auto">{message.text}</p>
          </li>
        ))}
        {outgoing.map((item) => (
          <OutgoingMessage key={item.id} item={item} isHead={item === head} outbox={session.outbox} log={log} />
        ))}
      </ol>
      {notice && <p>{notice}</p>}
    </div>
  );
}
