import { afterEach, beforeEach, vi } from "vitest";
import type { Ticket, Verdict } from "../src/index.js";

/** Runs each test of the file in fake time, from 0. */
export function useFakeTime(): void {
  beforeEach(() => void vi.useFakeTimers({ now: 0 }));
  afterEach(() => void vi.useRealTimers());
}

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

export const ticket = (fields: Partial<Ticket> = {}): Ticket => ({
  key: "",
  args: [],
  unrepeatable: false,
  maxWaitMs: Infinity,
  ...fields,
});

export const success: Verdict = { kind: "success" };

/** Runs the clock until every call has ended. */
export async function settle<T>(calls: Promise<T>[]): Promise<PromiseSettledResult<T>[]> {
  const all = Promise.allSettled(calls);
  await vi.runAllTimersAsync();
  return all;
}

export const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));
