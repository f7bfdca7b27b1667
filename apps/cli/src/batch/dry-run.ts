import type { Plan } from "../job/plan.js";
import type { Task } from "../job/task.js";
import type { Options } from "../options.js";
import { redact } from "../secrets.js";
import { envelopeOf } from "./builder.js";
import { groupsOf } from "./groups.js";

/** Joins the rows' previews into one for each batch, under the index of its first row. */
export async function* previewBatches(tasks: Plan["toSend"], options: Options): AsyncGenerator<Task> {
  const envelope = envelopeOf(options);
  for await (const { rows } of groupsOf(tasks, options.batch ?? 1, (task) => task)) {
    const previews: { body: string }[] = rows.map(({ input }) => JSON.parse(input));
    const body = redact(envelope.wrap(previews.map(({ body }) => body)).shown, envelope.secrets);
    yield { ...(rows[0] as Task), input: JSON.stringify({ ...previews[0], body }) };
  }
}
