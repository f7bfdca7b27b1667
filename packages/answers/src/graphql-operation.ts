import { parseJson, textOf } from "./json.js";

/** Block strings, strings and comments, whose words are not part of the document's syntax. */
const IGNORED = /"""[\s\S]*?"""|"(?:[^"\\\n]|\\.)*"|#.*/g;

/** A document opens with a selection of fields, an operation or a fragment. */
const OPENING = /^[\s,]*(?:(?:query|mutation|subscription)\b\s*\w*\s*[({@]|fragment\s+\w+\s+on\s|\{\s*[_A-Za-z.])/;

/** The keyword can only start the document or follow an earlier definition. */
const MUTATION = /(?:^|\})[\s,]*mutation\b/;

function operationOf(query: unknown): "query" | "mutation" | undefined {
  const document = textOf(query)?.replace(IGNORED, " ").trim();
  if (!document?.endsWith("}") || !OPENING.test(document)) return undefined;
  return MUTATION.test(document) ? "mutation" : "query";
}

/**
 * The kind of GraphQL operation in a request's `query`, in its JSON body or its URL. A document or a batch that holds
 * any mutation counts as one. A `query` that is a search term or an object is not GraphQL.
 */
export function graphqlOperation(url: string, body: string | undefined): "query" | "mutation" | undefined {
  if (body?.includes('"query"')) {
    const operations = [parseJson(body)].flat().map((request) => operationOf(request?.query));
    return operations.includes("mutation") ? "mutation" : operations[0];
  }
  if (!url.includes("query=")) return undefined;
  return operationOf(new URLSearchParams(url.slice(url.indexOf("?") + 1)).get("query"));
}
