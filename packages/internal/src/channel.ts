import { noop } from "./noop.js";

interface Run<Outcome> extends AsyncIterable<Outcome> {
  stop(): void;
  return(): Promise<unknown>;
}

/**
 * Feeds one run an input at a time, for work where an outcome decides what is sent next. All of the inputs then share
 * what the run has learned of the server, its connections and its token.
 */
export class Channel<Input extends object, Outcome extends { input: Input }> {
  /** What the run threw: its signal's reason, or the error of a hook. */
  failure: { error: unknown } | undefined;
  readonly #run: Run<Outcome>;
  readonly #waiting = new Map<Input, (outcome?: Outcome) => void>();
  readonly #queue: Input[] = [];
  #wake = noop;
  #ended = false;
  #reading: Promise<void> | undefined;

  /** The run must give its outcomes as they end, not in input order. */
  constructor(start: (inputs: AsyncIterable<Input>) => Run<Outcome>) {
    this.#run = start(this.#inputs());
  }

  /** Never rejects. There is no outcome if the run ended before it took the input. */
  send(input: Input): Promise<Outcome | undefined> {
    if (this.#ended) return Promise.resolve(undefined);
    this.#reading ??= this.#read();
    this.#queue.push(input);
    this.#wake();
    return new Promise((resolve) => this.#waiting.set(input, resolve));
  }

  /** Starts nothing new, and lets what is running finish. */
  stop(): void {
    this.#run.stop();
  }

  /** Aborts what is running. */
  async close(): Promise<void> {
    await this.#run.return();
    await this.#reading;
  }

  async *#inputs(): AsyncGenerator<Input> {
    for (;;) {
      while (this.#queue.length > 0) yield* this.#queue.splice(0);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  async #read(): Promise<void> {
    try {
      for await (const outcome of this.#run) {
        this.#waiting.get(outcome.input)?.(outcome);
        this.#waiting.delete(outcome.input);
      }
    } catch (error) {
      this.failure = { error };
    }
    this.#ended = true;
    for (const resolve of this.#waiting.values()) resolve();
    this.#waiting.clear();
  }
}
