import { useLayoutEffect, useState } from "preact/hooks";

/** A value that the whole page shares. */
export class Store<T> {
  private readonly listeners = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set(value: T): void {
    if (value === this.value) {
      return;
    }
    this.value = value;
    for (const listener of this.listeners) {
      listener(value);
    }
  }

  /** Returns a function that ends the subscription. */
  subscribe(listener: (value: T) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

/** Reads a store, and renders again when it changes. */
export function useStore<T>(store: Store<T>): T {
  const [, setSeen] = useState(store.value);
  useLayoutEffect(() => {
    setSeen(store.value);
    return store.subscribe(setSeen);
  }, [store]);
  return store.value;
}

/** Makes a store that outlasts the page. If the browser forbids storage, it lasts as long as the page. */
export function savedStore(storage: "localStorage" | "sessionStorage", key: string, initial: string): Store<string> {
  try {
    const store = new Store(window[storage].getItem(key) ?? initial);
    store.subscribe((value) => window[storage].setItem(key, value));
    return store;
  } catch {
    return new Store(initial);
  }
}
