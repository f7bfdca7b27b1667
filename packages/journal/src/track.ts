import { isUtf8 } from "node:buffer";
import type { CallResult, Calls, Hold } from "./calls.js";
import { messageOf, RecordedError, UnknownOutcomeError } from "./errors.js";
import { Fingerprint } from "./fingerprint.js";
import { isSecretHeader, secretsOfHeader } from "./secrets/credentials.js";
import { maskable, redact } from "./secrets/redact.js";
import { storedValue } from "./stored-value.js";
import type { EarlierOutcome, EndedRequest, Id, RequestEntry, TrackedRequest } from "./types.js";

export const KEY_HEADER = "idempotency-key";

/** The methods whose order matters, since each changes what is at its URL. */
export const REPLACING_METHODS: ReadonlySet<string> = new Set(["PUT", "PATCH", "DELETE"]);

/** Response headers that are about the connection, or that hand out a credential. */
const UNSTORED_HEADER =
  /^(?:connection|keep-alive|transfer-encoding|set-cookie|(?:x-)?(?:access|auth)-token|authorization)$/;

function storedResponse(
  response: EndedRequest["response"],
  requestUrl: string,
  secrets: string[],
): Partial<CallResult> {
  if (!response) return {};
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(response.headerRecord())) {
    if (!UNSTORED_HEADER.test(name)) headers[name] = redact(value, secrets);
  }
  const view = response.bytes();
  const bytes = Buffer.from(view.buffer, view.byteOffset, view.byteLength);
  const isText = isUtf8(bytes);
  const masked = redact(bytes.toString(isText ? "utf8" : "latin1"), secrets);
  return {
    status: response.status,
    url: response.url === requestUrl ? undefined : redact(new Fingerprint().query(response.url), secrets),
    headers,
    body: isText ? masked : Buffer.from(masked, "latin1").toString("base64"),
    bodyType: isText ? "text" : "base64",
  };
}

function outcomeOf(result: CallResult, id: Id, requestUrl: string): EarlierOutcome {
  const { state, attempts, status, url = requestUrl, headers = {}, body = "", bodyType, value, verified } = result;
  const bytes = Buffer.from(body, bodyType === "base64" ? "base64" : "utf8");
  const response = status === undefined ? undefined : { status, url, headers, body: bytes };
  let error: Error | undefined;
  if (state === "unknown") error = new UnknownOutcomeError(id, result.error);
  else if (result.error !== undefined)
    error = new RecordedError(result.error, state === "ok" ? "ok" : "failed", status);
  return { state, attempts, response, value, error, verified };
}

/** One request of a `fetchAll`, while it holds its id. */
class TrackedEntry implements RequestEntry {
  readonly earlier: EarlierOutcome | undefined;

  constructor(
    private readonly hold: Hold,
    private readonly url: string,
    /** The request's credentials, to mask where its answer echoes them. */
    private readonly secrets: string[],
  ) {
    this.earlier = hold.standing && { ...outcomeOf(hold.standing, hold.id, url), isRecent: hold.isRecent };
  }

  get key(): string | undefined {
    return this.hold.entry.key;
  }

  sending({ headers, write, repeatable }: Parameters<RequestEntry["sending"]>[0]): Promise<void> | undefined {
    for (const name in headers) if (isSecretHeader(name)) this.secrets.push(...secretsOfHeader(headers[name] ?? ""));
    const { entry } = this.hold;
    entry.key = headers[KEY_HEADER];
    return entry.sending({ write, repeatable });
  }

  retrying(attempts: number): void {
    this.hold.entry.retrying(attempts);
  }

  ended(
    { state, attempts, response, value, error, verified }: EndedRequest,
    interrupted: boolean,
  ): CallResult["state"] {
    const secrets = this.secrets.length > 0 ? maskable(this.secrets) : this.secrets;
    const result: CallResult = {
      state,
      attempts,
      verified,
      error: error === undefined ? undefined : redact(messageOf(error), secrets),
      ...storedResponse(response, this.url, secrets),
      ...storedValue(value, secrets),
    };
    return this.hold.entry.ended(result, interrupted).state;
  }

  absent(): void {
    this.hold.checkOrder();
    this.hold.entry.absent();
  }

  release(): void {
    this.hold.release();
  }
}

const andThen = <From, To>(value: From | Promise<From>, next: (value: From) => To | Promise<To>): To | Promise<To> =>
  value instanceof Promise ? value.then(next) : next(value);

/** Looks a request up by its id. Most need no wait, and are spared a promise. */
export function track(calls: Calls, request: TrackedRequest): RequestEntry | Promise<RequestEntry> {
  const { id, method, url, headers, body, json, write } = request;
  if (id === undefined)
    throw new TypeError("With a journal, each request needs an id: give it one, or use the id option");
  const { secrets = [] } = calls.options;
  const fingerprint = new Fingerprint();
  const address = fingerprint.query(url);
  const head = `${method} ${address}\n${fingerprint.headers(headers)}\n\n`;
  const target = write && REPLACING_METHODS.has(method) ? address : undefined;

  function open(hold: Hold): RequestEntry {
    try {
      if (!hold.standing) hold.checkOrder();
      return new TrackedEntry(hold, url, fingerprint.secrets.concat(secrets));
    } catch (error) {
      hold.release();
      throw error;
    }
  }
  return andThen(json === undefined ? fingerprint.body(body) : fingerprint.value(json), (content) =>
    andThen(calls.hold({ id, asks: redact(head + content, secrets), isWrite: write, target }), open),
  );
}
