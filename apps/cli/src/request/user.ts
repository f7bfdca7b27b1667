import { toText } from "../json.js";
import { MASK } from "../secrets.js";
import { compile, type Template } from "./template.js";

export const basicAuthorization = (pair: string): string => `Basic ${Buffer.from(pair).toString("base64")}`;

/** The `Authorization` header for `-u user:password`. Either half may hold `{column}` or `{env:NAME}`. */
export function userTemplate(flag: string): Template & { source: string } {
  const pair = compile(flag, () => toText);
  const render: Template["render"] = (row) => ({ sent: basicAuthorization(pair.render(row).sent), shown: MASK });
  if (pair.names.length > 0) return { ...pair, source: "", render };

  const { sent } = pair.render({ line: 1, value: {} });
  // An API key often stands as the user, with no password.
  const secret = sent.slice(sent.indexOf(":") + 1) || sent.slice(0, -1);
  return { ...pair, secrets: [...pair.secrets, secret], source: basicAuthorization(sent), render };
}
