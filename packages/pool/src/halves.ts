// A pool has two halves. The scheduler produces outcomes, and the reader's queue holds them until they are asked for.

/** One outcome's position in the queue. It is reserved empty, and filled when the outcome is known. */
export interface QueueNode<Item> {
  value: Item | undefined;
  next: QueueNode<Item> | undefined;
}

/** Why a run was cut short. It is an object because anything can be thrown, even `undefined`. */
export interface Failure {
  reason: unknown;
}

/** What the scheduler needs from the queue. */
export interface Consumer<Item> {
  /**
   * Whether one more item may start after `started` of them. After a no, the consumer calls `wake` when it has room.
   */
  requestRoom(started: number): boolean;
  /** Adds an empty node at the end of the queue. */
  reserve(): QueueNode<Item>;
  /** Delivers the filled nodes at the front of the queue. */
  flush(): void;
  /** Says that every item has its outcome. */
  end(failure: Failure | undefined): void;
}

/** What the queue needs from the scheduler. */
export interface Producer {
  /** Starts as many items as there is room for. Nothing starts before the first call. */
  wake(): void;
  /** Starts nothing new. Resolves when the source is closed. */
  stop(): Promise<void> | undefined;
  /** Aborts the running tasks. */
  abort(): void;
}
