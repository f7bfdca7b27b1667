import { type FlagGroup, flag } from "./group.js";
import { repeated } from "./values.js";

export interface RequestOptions {
  url?: string;
  /** The method. */
  request?: string;
  header?: string[];
  body?: string;
  id?: string;
  dryRun?: boolean;
}

export const requestFlags: FlagGroup<RequestOptions> = {
  heading: "Request:",
  flags: () => [
    flag("--url <template>", "the URL for each row, with {column} for a cell"),
    flag("-X, --request <method>", "the method (default: GET, or POST with a body)"),
    flag("-H, --header <header>", "'Name: value', with {column} or {env:NAME}", repeated(String)),
    flag("-d, --body <template>", "the body, or @file (default: the row as JSON)"),
    flag("--id <column>", "the column that names each row"),
    flag("--dry-run", "print the requests and send nothing"),
  ],
};
