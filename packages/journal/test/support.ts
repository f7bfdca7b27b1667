import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test as base } from "vitest";
import { type Journal, type JournalOptions, openJournal } from "../src/index.js";

/** Each test gets a path for a journal, and `run`, which opens it for the length of a function as one run would. */
export const test = base.extend<{
  path: string;
  run: <T>(work: (journal: Journal) => T, options?: JournalOptions) => Promise<Awaited<T>>;
}>({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's dependencies from this pattern.
  async path({}, use) {
    const folder = mkdtempSync(join(tmpdir(), "dogged-journal-"));
    await use(join(folder, "job.journal"));
    rmSync(folder, { recursive: true, force: true });
  },
  async run({ path }, use) {
    await use(async (work, options) => {
      const journal = await openJournal(path, options);
      try {
        return await work(journal);
      } finally {
        await journal.close();
      }
    });
  },
});

export const byId = { id: (input: { id: string | number }) => input.id };
