import type { Failure } from "../policy/reply.js";

interface Coded {
  message?: string;
  name?: unknown;
  code?: unknown;
  syscall?: unknown;
  cause?: Coded;
  errors?: Coded[];
}

/** What this package's own connections know about an error, and its code does not tell. */
export const knownFailures = /* @__PURE__ */ new WeakMap<object, Omit<Failure, "error">>();

const CERTIFICATE = /CERT|^UNABLE_TO|^INVALID_(CA|PURPOSE)|^ERR_SSL_WRONG_VERSION/;
const INVALID = /INVALID_(URL|ARG)|UND_ERR_NOT_SUPPORTED/;
/** The two ends disagree on TLS or HTTP, or the body is not what its headers say, and would be so again. */
const INCURABLE =
  /^ERR_SSL_.*(PROTOCOL|HANDSHAKE|RENEGOTIATION|TOO_SMALL|UNKNOWN_CA)|^HPE_(?!INVALID_EOF)|HEADERS_OVERFLOW|REQ_CONTENT_LENGTH|^Z_DATA_ERROR|^ERR__ERROR_FORMAT|^ZSTD_error/;

const neverConnected = (error: Coded): boolean =>
  error.errors?.every(neverConnected) ??
  /^(connect|getaddrinfo) |(ECONNREFUSED|ENOTFOUND|CONNECT_TIMEOUT)$/.test(`${error.syscall} ${error.code}`);

/** undici names these only in its messages: a proxy's refusal to open a tunnel, and a 1xx that makes no sense. */
const INCURABLE_MESSAGE = /^Proxy response \(4(?!08|29)\d\d\)|^bad (response|upgrade)$/;

function kindOf({ name, message = "" }: Coded, code: string, answered: boolean): Failure["kind"] {
  if (INVALID.test(code)) return "invalid";
  const unparsable = name === "HTTPParserError" && !/EOF/.test(code);
  // In a body, this means a cut. Before one, the headers disagree about its length.
  const badLength = !answered && code === "UND_ERR_RES_CONTENT_LENGTH_MISMATCH";
  // The file behind a Blob has changed or gone.
  const unreadable = name === "NotReadableError";
  const incurable = CERTIFICATE.test(code) || INCURABLE.test(code) || INCURABLE_MESSAGE.test(message);
  return unparsable || badLength || unreadable || incurable ? "final" : "transient";
}

const isCoded = (error: Coded | undefined): boolean =>
  typeof error?.code === "string" || error?.name === "HTTPParserError" || error?.name === "NotReadableError";

/** What an error from undici or from Node's fetch says about trying again, or undefined if it says nothing. */
export function diagnose(error: unknown, answered: boolean): Failure | undefined {
  // Fetch gives the real error as its cause, or as that of an error in between.
  const outer = error as Coded | undefined;
  const candidates = [outer, outer?.cause, outer?.cause?.cause];
  const known = candidates.map((each) => each && knownFailures.get(each)).find(Boolean);
  const coded = candidates.find(isCoded);
  if (!coded) return known && { error, ...known };
  const code = `${coded.code}`;
  const kind = known?.kind === "local" ? "local" : kindOf(coded, code, answered);
  // A server that wants a client's certificate says so in an alert, after the request has been written.
  const unsent = known?.unsent || kind === "invalid" || neverConnected(coded) || CERTIFICATE.test(code);
  return { error, kind, unsent };
}
