import { type PageOutcome, paginateAll, type RequestSpec } from "@dogged/fetch";
import { isCredentialHeader } from "@dogged/internal";
import { fetchOptions } from "../job/fetch-options.js";
import type { Delivery, Job } from "../job/job.js";
import type { Json } from "../json.js";
import { type Result, resultOf } from "../result.js";
import { type Listing, PageRules } from "./rules.js";
import { unmask } from "./unmask.js";

async function* listings({ plan }: Job): AsyncGenerator<Listing> {
  for await (const task of plan.toSend) {
    yield { ...task, id: task.row ?? `${task.index}`, headers: plan.headers ? undefined : task.headers };
  }
}

/**
 * For a page on another origin, empties each header that holds a secret. `paginateAll` drops only those that it knows
 * for credentials by their name.
 */
function withoutSecrets(url: string, base: string, listing: Listing, { plan, builder }: Job): string | RequestSpec {
  if (URL.parse(url, base)?.origin === new URL(listing.url).origin) return url;
  const secrets = [...(listing.secrets ?? []), ...builder.secrets, ...builder.shortSecrets];
  const emptied = Object.entries(listing.headers ?? plan.headers ?? {})
    .filter(([name, value]) => !isCredentialHeader(name) && secrets.some((secret) => value.includes(secret)))
    .map(([name]) => [name, ""]);
  return emptied.length > 0 ? { url, headers: Object.fromEntries(emptied) } : url;
}

/** Follows the pages of each row. The journal keeps every page, so a later run replays them and goes on from there. */
export async function* sendPages(job: Job): AsyncGenerator<Delivery> {
  const { options, builder, recorder, stopper } = job;
  const rules = new PageRules(options);
  const hidden = builder.secrets.filter((secret) => !builder.showsInAnswers.includes(secret));
  const journal = recorder.calls(hidden);
  const run = paginateAll<Listing, Json>(listings(job), {
    ...fetchOptions<RequestSpec>(job),
    maxPending: undefined,
    journal,
    items: rules.items,
    async next(page, info) {
      const next = await rules.next?.(page, info);
      if (typeof next !== "string") return next;
      return withoutSecrets(unmask(next, page.url, info.input.url, hidden), page.url, info.input, job);
    },
  });
  stopper.onStop(() => run.stop());

  function resultOfPage(page: PageOutcome<Json, Listing>): Result {
    const secrets = [...(page.input.secrets ?? []), ...builder.secrets];
    const result = resultOf(page, secrets, builder.showsInAnswers);
    return page.state === "ok" ? result : { ...result, error: `Page ${page.number}: ${result.error}` };
  }

  /** Once every row has ended, running the job again fetches it afresh. A listing that broke off has not ended. */
  function recordEnd({ input, number, state }: PageOutcome<Json, Listing>, result: Result): Result {
    const flight = recorder.prepare({ ...input, method: "GET" });
    // Pages from two runs cannot be mixed, so an earlier result never stands in for this one.
    flight.before = undefined;
    const isUnfinished = state === "unsent" || (state !== "ok" && number > 1);
    if (!stopper.fault) recorder.sending({ input: flight, repeatable: true, write: false });
    recorder.ended(flight, { state, attempts: result.attempts, error: result.error }, isUnfinished);
    return isUnfinished ? ({ ...result, again: true } as Result) : result;
  }

  for await (const page of run) {
    if (rules.isRepeat(page.input, page.number)) continue;
    const result = resultOfPage(page);
    yield { task: page.input, result: page.isLast ? recordEnd(page, result) : result };
  }
  for (const note of rules.notes()) stopper.say(note);
}
