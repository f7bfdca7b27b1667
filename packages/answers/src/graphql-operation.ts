import { parseJson, textOf } from "./json.js";

/** Block strings, strings and comments, whose words are not part of the document's syntax. */
const IGNORED = /"""[\s\S]*?"""|"(?:[^"\\\n]|\\.)*"|#.*/g;

/** A document opens with a selection of fields, an operation or a fragment. */
const OPENING = /^[\s,]*(?:(?:query|mutation|subscription)\b\s*\w*\s*[({@]|fragment\s+\w+\s+on\s|\{\s*[_A-Za-z.])/;

/** The keyword can only start the document or follow an earlier definition. */
const MUTATION = /(?:^|\})[\s,]*mutation\b/;

function operationOf(query: unknown): "query" | "mutation" | undefined {
  const document = textOf(query)?.replace(IGNORED, " ").trim();
  // It need not be well formed: a server reports a syntax error inside a 200 too.
  if (!document?.includes("{") || !OPENING.test(document)) return undefined;
  return MUTATION.test(document) ? "mutation" : "query";
}

/** The operation in the `query` field of a form, or of a URL's query. */
const operationOfForm = (form: string): "query" | "mutation" | undefined =>
  form.includes("query=") ? operationOf(new URLSearchParams(form).get("query")) : undefined;

function operationOfDocument(url: string, body?: string, type?: string): "query" | "mutation" | undefined {
  if (body && type && /^application\/graphql\s*(;|$)/i.test(type)) {
    const operation = operationOf(body);
    if (operation) return operation;
  }
  if (body?.includes('"query"')) {
    const operations = [parseJson(body)].flat().map((request) => operationOf(request?.query));
    return operations.includes("mutation") ? "mutation" : operations[0];
  }
  const inForm = body && type && /urlencoded/i.test(type) ? operationOfForm(body) : undefined;
  return inForm ?? (url.includes("query=") ? operationOfForm(url.slice(url.indexOf("?") + 1)) : undefined);
}

const ENDPOINT = /^[^?]*\/(graphql|gql)(\.json)?\/?(\?|$)/i;
const PERSISTED_QUERY = /"persistedQuery"\s*:\s*\{/;

/**
 * The kind of GraphQL operation that a request carries: as the `query` of its JSON, its form or its URL, or as a whole
 * body whose `type` is `application/graphql`. A document or a batch that holds any mutation counts as one, and so does
 * a body that shows no document but names a stored one or goes to a GraphQL endpoint. A `query` that is a search term
 * or an object is not GraphQL.
 */
export function graphqlOperation(url: string, body?: string, type?: string): "query" | "mutation" | undefined {
  const operation = operationOfDocument(url, body, type);
  if (operation || !body) return operation;
  return ENDPOINT.test(url) || PERSISTED_QUERY.test(body) ? "mutation" : undefined;
}
