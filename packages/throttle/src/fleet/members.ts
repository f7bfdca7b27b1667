import { type Client, Member, type Membership } from "./member.js";
import type { FleetView } from "./rota.js";
import type { Store } from "./store.js";

/** Clients with the same signature can use each other's shares. */
function signatureOf({ key, settings: { rates, concurrency, isConcurrencyShared } }: Client): string {
  const ceilings = rates.map(({ limit, perMs, cost }) => [limit, perMs, !!cost]);
  return JSON.stringify([key, ceilings, concurrency, isConcurrencyShared]);
}

/**
 * This process's members on one store. Each `fetchAll` makes a throttle of its own, so an idle member is handed on to
 * the next gate like its own. Otherwise every finished batch would hold a reserve, and a new one would have no share
 * while the store is away.
 */
export class Members implements Membership {
  private static readonly byStore = new WeakMap<Store, Members>();
  lastView: FleetView | undefined = undefined;
  private isClosed = false;
  /** Each member's signature. */
  private readonly all = new Map<Member, string>();
  private readonly idle = new Map<string, Member>();

  private constructor(readonly store: Store) {
    store.beforeClose(() => {
      this.isClosed = true;
      return Promise.all(Array.from(this.all.keys(), (member) => member.leave()));
    });
  }

  static of(store: Store): Members {
    const members = Members.byStore.get(store) ?? new Members(store);
    Members.byStore.set(store, members);
    return members;
  }

  get size(): number {
    return this.all.size;
  }

  /** The member for a gate that has work again. `last` is the one that it had before. */
  take(client: Client, last: Member | undefined): Member {
    const signature = (last && this.all.get(last)) ?? signatureOf(client);
    const idle = this.idle.get(signature);
    if (idle?.client.settings.clock === client.settings.clock) {
      this.idle.delete(signature);
      idle.serve(client);
      return idle;
    }
    const member = new Member(this, client);
    this.all.set(member, signature);
    if (this.isClosed) member.leave();
    return member;
  }

  /** Takes back the member of a gate that has no work. Of idle members with one signature, only the latest stays. */
  giveBack(member: Member): void {
    const signature = this.all.get(member);
    if (signature === undefined) return;
    const earlier = this.idle.get(signature);
    this.idle.set(signature, member);
    if (earlier !== member) earlier?.leave();
  }

  remove(member: Member): void {
    const signature = this.all.get(member) ?? "";
    if (this.idle.get(signature) === member) this.idle.delete(signature);
    this.all.delete(member);
  }
}
