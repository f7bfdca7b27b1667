import { type Api, createApi } from "./api.js";
import { createOutbox, type Outbox } from "./outbox.js";
import { claimUser, type User } from "./user.js";

/** The parts of the page that live outside React, for as long as the page does. */
export interface Session {
  user: User;
  api: Api;
  outbox: Outbox;
}

export async function startSession(): Promise<Session> {
  const user = await claimUser();
  const api = createApi(user);
  return { user, api, outbox: createOutbox(user, api) };
}
