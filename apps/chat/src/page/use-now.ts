import { useEffect, useReducer } from "react";

/** Returns the time, and renders the component again ten times a second. */
export function useNow(): number {
  const [, render] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    const timer = setInterval(render, 100);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}

/** The time from `now` until `at`, as a countdown shows it. */
export const countdown = (at: number, now: number): string => `${Math.max(Math.ceil((at - now) / 1000), 0)} s`;
