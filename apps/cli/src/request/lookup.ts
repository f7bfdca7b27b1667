import { DigestMap, digest } from "@dogged/journal";
import { badLine, Refusal } from "../errors.js";
import { toText } from "../json.js";
import type { Options } from "../options.js";
import { maskable, secretsOfTemplate } from "../secrets.js";
import { type Builder, isWrite, type Lookup } from "./build.js";
import { compile, type Template } from "./template.js";
import { isHttpUrl, urlTemplate } from "./url.js";

function verifyTemplate(source: string): Template {
  try {
    return urlTemplate(source);
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(error.message.replaceAll("--url", "--verify")) : error;
  }
}

/** The secrets that `--verify` itself holds. */
export const secretsOfLookup = (source: string): string[] =>
  maskable([...verifyTemplate(source).secrets, ...secretsOfTemplate(source)]);

/** Gives each write its `lookup`. That is no part of what the row asks for, so `--verify` can be added to any run. */
export function withLookup(builder: Builder, { verify = "", foundIf }: Options): Builder {
  const urlOf = verifyTemplate(verify);
  const wantedOf = compile(foundIf?.wanted ?? "", () => toText);
  const names = [...urlOf.names, ...wantedOf.names];
  let writes = 0;
  /** How many rows have each lookup. */
  const counts = new DigestMap();
  const digestOf = ({ url, wanted }: Lookup): string => digest(`${url}\n${wanted}`);
  return {
    ...builder,
    wanted: { ...builder.wanted, names: [...builder.wanted.names, ...names] },
    isSharedLookup: (lookup) => (counts.get(digestOf(lookup)) ?? 0) > 1,
    build(row) {
      const built = builder.build(row);
      if (!isWrite(built.item.method)) return built;
      if (++writes > 1 && names.length === 0) {
        throw new Refusal("--verify and --found-if are the same for every row. Put a {column} in one of them.");
      }
      const url = urlOf.render(row).sent;
      if (!isHttpUrl(url)) throw badLine(row.line, "--verify does not make an http:// or https:// URL");
      built.item.lookup = { url, wanted: wantedOf.render(row).sent };
      const key = digestOf(built.item.lookup);
      counts.set(key, (counts.get(key) ?? 0) + 1);
      return built;
    },
  };
}
