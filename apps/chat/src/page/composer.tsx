import type { ReactElement } from "react";
import { MAX_AUTHOR_LENGTH, MAX_TEXT_LENGTH } from "../protocol.js";

interface Props {
  name: string;
  draft: string;
  onChange: (change: { name: string } | { draft: string }) => void;
  onSend: (text: string) => void;
}

export function Composer({ name, draft, onChange, onSend }: Props): ReactElement {
  // The box has no `maxLength`, because that would silently cut pasted text.
  const excess = draft.length - MAX_TEXT_LENGTH;

  return (
    <form
      className="composer"
      onSubmit={(event) => {
        event.preventDefault();
        if (!draft.trim() || excess > 0) return;
        onSend(draft.trim());
      }}
    >
      <input
        aria-label="Your name"
        placeholder="Your name"
        maxLength={MAX_AUTHOR_LENGTH}
        value={name}
        onChange={(event) => onChange({ name: event.target.value })}
      />
      <input
        aria-label="Message"
        placeholder="Write a message"
        autoComplete="off"
        enterKeyHint="send"
        value={draft}
        onChange={(event) => onChange({ draft: event.target.value })}
      />
      <button type="submit">Send</button>
      {excess > 0 && (
        <p role="alert">
          Too long by {excess}: the limit is {MAX_TEXT_LENGTH} characters.
        </p>
      )}
    </form>
  );
}
