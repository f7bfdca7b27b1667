import type { FetchAllOptions } from "../bulk/types.js";
import { fetchAll, type NodeFetchAllOptions } from "../node/entry.js";
import { readItems, readPages } from "./paginate.js";
import type { PageRequest, PageRun, PaginateOptions } from "./types.js";

export type NodePaginateOptions<Item = unknown, Input = PageRequest> = PaginateOptions<Item, Input> &
  Omit<NodeFetchAllOptions, keyof FetchAllOptions>;

/** Gives every item of a paginated listing, in order. A page that fails for good throws a `PageError`. */
export const paginate = <Item = unknown>(
  request: PageRequest,
  options: NodePaginateOptions<Item> = {},
): AsyncGenerator<Item, void> => readItems(fetchAll, request, options);

/** Gives one outcome for each page of many listings, in order. */
export const paginateAll = <Input extends PageRequest, Item = unknown>(
  requests: Iterable<Input> | AsyncIterable<Input>,
  options: NodePaginateOptions<Item, Input> = {},
): PageRun<Item, Input> => readPages(fetchAll, requests, options);
