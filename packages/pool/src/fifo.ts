interface Link<Value> {
  value: Value;
  next: Link<Value> | undefined;
}

/**
 * A first-in, first-out queue. An array that is emptied and refilled for each item allocates its storage anew each
 * time, which is a sixth of what an item from an async source costs.
 */
export class Fifo<Value> {
  #first: Link<Value> | undefined;
  #last: Link<Value> | undefined;

  get isEmpty(): boolean {
    return !this.#first;
  }

  push(value: Value): void {
    const link = { value, next: undefined };
    if (this.#last) this.#last.next = link;
    else this.#first = link;
    this.#last = link;
  }

  shift(): Value | undefined {
    const link = this.#first;
    this.#first = link?.next;
    if (!this.#first) this.#last = undefined;
    return link?.value;
  }
}
