import type { Failure } from "../policy/reply.js";

interface Coded {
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
  /^ERR_SSL_.*(PROTOCOL|HANDSHAKE|RENEGOTIATION|TOO_SMALL|UNKNOWN_CA)|^HPE_(?!INVALID_EOF)|HEADERS_OVERFLOW|REQ_CONTENT_LENGTH|^Z_DATA_ERROR|^ERR__ERROR_FORMAT/;

const neverConnected = (error: Coded): boolean =>
  error.errors?.every(neverConnected) ??
  /^(connect|getaddrinfo) |(ECONNREFUSED|ENOTFOUND|CONNECT_TIMEOUT)$/.test(`${error.syscall} ${error.code}`);

function kindOf({ name }: Coded, code: string): Failure["kind"] {
  if (INVALID.test(code)) return "invalid";
  const unparsable = name === "HTTPParserError" && !/EOF/.test(code);
  return unparsable || CERTIFICATE.test(code) || INCURABLE.test(code) ? "final" : "transient";
}

/** What an error from undici or from Node's fetch says about trying again, or undefined if it says nothing. */
export function diagnose(error: unknown): Failure | undefined {
  // Fetch gives the real error as its cause, or as that of an error in between.
  const outer = error as Coded | undefined;
  const candidates = [outer, outer?.cause, outer?.cause?.cause];
  const known = candidates.map((each) => each && knownFailures.get(each)).find(Boolean);
  const coded = candidates.find((each) => typeof each?.code === "string" || each?.name === "HTTPParserError");
  if (!coded) return known && { error, ...known };
  const code = `${coded.code}`;
  const kind = known?.kind === "local" ? "local" : kindOf(coded, code);
  // A server that wants a client's certificate says so in an alert, after the request has been written.
  const unsent = known?.unsent || kind === "invalid" || neverConnected(coded) || CERTIFICATE.test(code);
  return { error, kind, unsent };
}
