import { performance } from "node:perf_hooks";

import type { LeafdError } from "./error.js";
import { setInputTimeout } from "./time.js";

/** A caller's part of a refill: the reply's next `need` IDs are appended to `ids`. */
export interface Share<T> {
  ids: T[];
  need: number;
}

/**
 * One request for IDs, and the callers who wait for it. Only those who come before it is sent get
 * a share. So no share is older than its call, and strict order holds.
 */
export class Refill<T> {
  readonly shares: Share<T>[] = [];
  /** The sum of the shares. */
  need = 0;
  /** How many IDs were asked for, or 0 until the request is sent. */
  count = 0;
  failure: LeafdError | undefined;
  readonly #waiters = new Set<() => void>();

  get isSent(): boolean {
    return this.count > 0;
  }

  get isAwaited(): boolean {
    return this.#waiters.size > 0;
  }

  addShare(share: Share<T>): void {
    this.shares.push(share);
    this.need += share.need;
  }

  /** Tells whether the refill ended before the deadline. The process stays alive meanwhile. */
  endsBefore(deadline: number): Promise<boolean> {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        resolve(true);
      };
      const timer = setInputTimeout(() => {
        this.#waiters.delete(wake);
        resolve(false);
      }, deadline - performance.now());
      this.#waiters.add(wake);
    });
  }

  end(): void {
    for (const wake of this.#waiters) wake();
  }
}
