/** Makes `change` to a response, and to each clone that is later made of it or of its clones. */
export function decorate<Result extends object>(response: Result, change: (each: Result) => void): Result {
  change(response);
  const { clone } = response as { clone?(): Result };
  if (clone) override(response, "clone", { value: () => decorate(clone.call(response), change), writable: true });
  return response;
}

/** Gives a response a hidden property of its own, in front of any that its class has. */
export function override(response: object, name: PropertyKey, descriptor: PropertyDescriptor): void {
  Reflect.defineProperty(response, name, { ...descriptor, configurable: true });
}
