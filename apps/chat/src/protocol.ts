// What the server and the page agree on.

export const MAX_TEXT_LENGTH = 2000;
export const MAX_AUTHOR_LENGTH = 24;
export const MAX_HISTORY = 200;

export const MODES = ["healthy", "flaky", "down", "limited"] as const;
export type Mode = (typeof MODES)[number];

/** Every answer about messages has this header, failures too, so that each tab shows the mode that another chose. */
export const MODE_HEADER = "Chat-Mode";
/** This header names the tab. The rate limit counts each tab apart. */
export const TAB_HEADER = "Chat-Tab";

export interface Message {
  /** The `Idempotency-Key` that it was sent with. */
  id: string;
  author: string;
  text: string;
  sentAt: number;
}

/** The body of a POST. */
export interface Post {
  author: string;
  text: string;
  /** The room that accepted the message before. Any other room answers 412, so that this one cannot overtake it. */
  roomId?: string | undefined;
}

/** The answer to a POST. */
export interface Receipt {
  /** It changes when the server restarts, which loses every message. */
  roomId: string;
}

export interface Feed extends Receipt {
  messages: Message[];
  /** Send it as `?after=` to get only what is newer. */
  cursor: string;
}
