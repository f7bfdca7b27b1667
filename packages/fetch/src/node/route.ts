import type { SecureContextOptions } from "node:tls";
import { createSecureContext } from "node:tls";
import { buildConnector } from "undici";

/** Whom to trust, and how to prove who you are, as `tls.createSecureContext` takes them. */
export type TlsOptions = Pick<SecureContextOptions, "ca" | "cert" | "key" | "passphrase" | "pfx">;

/** How connections are made. Only requests with the same `name` share them. */
export interface Route {
  readonly name: string;
  readonly connect: buildConnector.connector;
  readonly tls: buildConnector.BuildOptions;
  /** From the environment, if it names a proxy. */
  readonly proxies: { httpProxy: string; httpsProxy: string; noProxy: string } | undefined;
}

/** Node gives each of a host's addresses but the last 250 ms, which a distant server can miss. */
const ADDRESS_ATTEMPT_MS = 1000;

let defaultConnector: buildConnector.connector | undefined;
let tlsRoutes = 0;

/** As curl does, this reads `host:port` as an HTTP proxy. */
function proxyFrom(name: string): string {
  const value = (process.env[name] ?? process.env[name.toUpperCase()] ?? "").trim();
  const url = !value || value.includes("://") ? value : `http://${value}`;
  // The message leaves the value out, since it may hold a password.
  if (!url || (URL.canParse(url) && /^https?:/i.test(url))) return url;
  throw new TypeError(`${name} must be an http or https URL, or host:port. For another kind of proxy, pass fetch`);
}

/** What the proxy variables say now. It throws for a bad one. */
export function readProxies(): Route["proxies"] {
  const [httpProxy, httpsProxy] = [proxyFrom("http_proxy"), proxyFrom("https_proxy")];
  const noProxy = process.env.no_proxy ?? process.env.NO_PROXY ?? "";
  return httpProxy || httpsProxy ? { httpProxy, httpsProxy, noProxy } : undefined;
}

/** It throws for a bad certificate or key. */
export function createRoute(options: TlsOptions | undefined, proxies: Route["proxies"]): Route {
  const name = proxies ? JSON.stringify(proxies) : "";
  const base = { autoSelectFamilyAttemptTimeout: ADDRESS_ATTEMPT_MS } as buildConnector.BuildOptions;
  if (!options) {
    defaultConnector ??= buildConnector(base);
    return { name, connect: defaultConnector, tls: {}, proxies };
  }
  const tls = { secureContext: createSecureContext(options) };
  return { name: `${name} ${++tlsRoutes}`, connect: buildConnector({ ...base, ...tls }), tls, proxies };
}
