import { causeOf } from "../report/cause.js";
import { isWrite } from "../request/build.js";
import type { Result } from "../result.js";

/** This many writes may leave before any has shown that the job can work. */
const TRIAL_WRITES = 50;

/** These say nothing against the job: sign-in and limits have their own rules, and a 409 is a row that exists. */
const NOT_EVIDENCE = new Set([401, 403, 408, 409, 425, 429]);

interface Request {
  method: string;
  url: string;
  /** The row as JSON. */
  input?: string;
}

/**
 * Stops a job of writes that is wrong as a whole, such as by a mistyped URL or field. The first writes are a trial,
 * and the rest wait until one of those ends differently from the others. If none does, the rest are not sent.
 */
export class Trial {
  #isOver: boolean;
  #origin: string | undefined;
  #admitted = 0;
  #refused = 0;
  #first: { cause: string; error: string } | undefined;
  #wake: (() => void) | undefined;

  constructor(
    isNeeded: boolean,
    readonly stop: (reason: Error) => void,
  ) {
    this.#isOver = !isNeeded;
  }

  /** Passes requests on, and holds back those after the trial. Each must be reported to `ended`. */
  admit<Each extends Request>(requests: Iterable<Each> | AsyncIterable<Each>): Iterable<Each> | AsyncIterable<Each> {
    return this.#isOver ? requests : this.#hold(requests);
  }

  /** `result` is asked only while the trial lasts. */
  ended({ method, input = "null" }: Request, result: () => Result): void {
    if (this.#isOver) return;
    const { state, status = 500, error = "" } = result();
    const isGone = method === "DELETE" && (status === 404 || status === 410);
    const cause = causeOf(error, status, input);
    this.#first ??= { cause, error };
    this.#isOver = state === "ok" || status >= 500 || NOT_EVIDENCE.has(status) || isGone || cause !== this.#first.cause;
    if (this.#isOver || ++this.#refused === TRIAL_WRITES) this.#wake?.();
  }

  async *#hold<Each extends Request>(requests: Iterable<Each> | AsyncIterable<Each>): AsyncGenerator<Each> {
    for await (const request of requests) {
      if (!this.#isOver && !(await this.#mayLeave(request))) return;
      yield request;
    }
  }

  async #mayLeave({ method, url }: Request): Promise<boolean> {
    const { origin } = new URL(url);
    this.#origin ??= origin;
    // Reads do no harm, and one server's answers say nothing of another's.
    this.#isOver = !isWrite(method) || origin !== this.#origin;
    if (this.#isOver || ++this.#admitted <= TRIAL_WRITES) return true;
    if (this.#refused < TRIAL_WRITES) await new Promise<void>((resolve) => (this.#wake = resolve));
    if (this.#isOver) return true;
    this.stop(
      new Error(
        `the first ${TRIAL_WRITES} writes all got the same answer, so no more were sent. To send them regardless, pass --keep-going.\n  ${this.#first?.error}`,
      ),
    );
    return false;
  }
}
