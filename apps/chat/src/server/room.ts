import { randomUUID } from "node:crypto";
import { type Feed, MAX_HISTORY, type Message } from "../protocol.js";

/** Keys outlive their messages, so that a late resend does not bring back one that has scrolled away. */
const MAX_KEYS = 100_000;

interface Room {
  id: string;
  /** Stores the message, unless its id has been seen. Returns whether it was new. */
  add(message: Message): boolean;
  read(cursor: string): Feed;
}

export function createRoom(): Room {
  // Each cursor names its room. Otherwise a tab's count from before a restart would hide that many new messages.
  const roomId = randomUUID();
  const history: Message[] = [];
  const keys = new Set<string>();
  let count = 0;

  return {
    id: roomId,
    add(message) {
      if (keys.has(message.id)) return false;
      keys.add(message.id);
      if (keys.size > MAX_KEYS) keys.delete(keys.values().next().value as string);
      history.push(message);
      if (history.length > MAX_HISTORY) history.shift();
      count++;
      return true;
    },
    read(cursor) {
      const [cursorRoomId, seen] = cursor.split(".");
      const missed = cursorRoomId === roomId ? count - Number(seen) : count;
      return { roomId, messages: history.slice(Math.max(history.length - missed, 0)), cursor: `${roomId}.${count}` };
    },
  };
}
