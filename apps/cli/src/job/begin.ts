import type { JournalFile } from "@dogged/journal";
import { withFix } from "../journal/history.js";
import type { Plan } from "./plan.js";

/** Starts this run's records. Until now the journal has only been read, so a refusal has changed nothing. */
export function beginJournal(file: JournalFile, plan: Plan, onFault: (error: Error) => void): void {
  if (plan.start === "over") file.forget();
  try {
    file.begin(onFault);
  } catch (error) {
    throw withFix(error);
  }
  for (const note of plan.notes) file.append(note);
  file.flush();
}
