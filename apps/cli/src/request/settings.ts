import type { Options } from "../options.js";
import { isPlaceOfSecret, isSecretHeader, isSecretVariable } from "../secrets.js";
import { split } from "./template.js";

/** An `{env:NAME}` that is no credential, such as a stage or a tenant. It says where the job goes. */
export interface Setting {
  name: string;
  value: string;
  /** It is a short part of the URL, which answers hold as ordinary data, so they are not searched for it. */
  showsInAnswers: boolean;
}

/** A value this long may be a secret whatever its name, as the path of a webhook is. */
const SECRET_LENGTH = 16;

/** A name such as `AUTH_HOST` says where a job goes, though it has a credential's word in it. */
const ADDRESS = /(?:url|uri|host|domain|name|stage|env|region)$/i;

interface Use {
  name: string;
  isCredential: boolean;
}

function usesIn(source: string, holdsCredential = false): Use[] {
  const { texts, names } = split(source);
  return names.flatMap((placeholder, at) => {
    if (!placeholder.startsWith("env:")) return [];
    const name = placeholder.slice("env:".length);
    const isInPlace = isPlaceOfSecret(texts.slice(0, at + 1).join("_"), texts.slice(at + 1).join("_"));
    return { name, isCredential: holdsCredential || isInPlace || (isSecretVariable(name) && !ADDRESS.test(name)) };
  });
}

/** A variable is a credential by its name, or by any place where it is used. `bodies` are the templates of the body. */
export function findSettings({ url = "", header = [], user = "" }: Options, bodies: string[]): Setting[] {
  const inUrl = usesIn(url);
  const uses = [
    ...inUrl,
    ...usesIn(user, true),
    ...header.flatMap((flag) => usesIn(flag, isSecretHeader(flag.split(":", 1).join().trim()))),
    ...bodies.flatMap((source) => usesIn(source)),
  ];
  const names = new Set(uses.map(({ name }) => name));
  for (const { name, isCredential } of uses) if (isCredential) names.delete(name);
  return [...names].map((name) => {
    const value = process.env[name]?.trim() ?? "";
    const mayBeSecret = value.length >= SECRET_LENGTH || isSecretVariable(name);
    return { name, value, showsInAnswers: !mayBeSecret && inUrl.some((use) => use.name === name) };
  });
}
