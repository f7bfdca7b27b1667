import type { MouseEvent } from "react";

const DOUBLE_CLICK_MS = 500;
/** Wide enough for a finger. */
const DOUBLE_CLICK_PX = 24;

let last = { at: -Infinity, x: 0, y: 0 };

/**
 * Whether a click is the second of a double-click or a double tap. It goes by time and place, which works for any
 * pointer and does not rely on the browser's count of clicks.
 */
export function isSecondClick({ detail, clientX: x, clientY: y }: MouseEvent): boolean {
  const isKeyboard = detail === 0;
  const at = performance.now();
  if (!isKeyboard && at - last.at < DOUBLE_CLICK_MS && Math.hypot(x - last.x, y - last.y) < DOUBLE_CLICK_PX)
    return true;
  last = { at, x, y };
  return false;
}
