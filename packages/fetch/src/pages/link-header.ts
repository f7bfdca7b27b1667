import { escapeBytes } from "../request/url.js";

const QUOTED = /"(?:[^"\\]|\\.)*"/.source;
/** A target, then its parameters up to the next comma that is outside quotes. */
const LINK = /* @__PURE__ */ new RegExp(`<([^<>]*)>((?:${QUOTED}|[^,"<])*)`, "g");
const PARAMETER = /* @__PURE__ */ new RegExp(`;\\s*([\\w*-]+)\\s*=\\s*(${QUOTED}|[^;]*)`, "g");

/** The target of the first link with this relation in a `Link` header (RFC 8288). It may be relative. */
export function findLink(header: string | null, relation: string): string | undefined {
  for (const [, target = "", parameters = ""] of header?.matchAll(LINK) ?? []) {
    const rel = [...parameters.matchAll(PARAMETER)].find(([, name]) => name?.toLowerCase() === "rel")?.[2];
    const relations = rel?.toLowerCase().split(/["'\s]+/);
    if (relations?.includes(relation)) return escapeBytes(target.trim());
  }
  return undefined;
}
