import { performance } from "node:perf_hooks";

import { copyOf, isRefusal, LeafdError } from "./error.js";
import type { Nodes } from "./nodes.js";
import { Refill } from "./refill.js";
import type { Grant, Json, Run } from "./replies.js";

/** How a scheme's IDs are fetched in bulk. */
export interface Scheme<T> {
  largestRequest: number;
  path(encodedName: string, count: number): string;
  read(json: Json, count: number): Grant<T> | undefined;
}

interface Block<T> {
  run: Run<T>;
  expires: number;
}

/** The double buffer of one tag's IDs, or of one name's codes. */
export class IdBuffer<T> {
  readonly #nodes: Nodes;
  readonly #scheme: Scheme<T>;
  readonly #encodedName: string;

  #active: Block<T> | undefined;
  #standby: Block<T>[] = [];
  /** The refill that callers wait for, instead of starting another. */
  #refill: Refill<T> | undefined;

  // While the IDs may not be buffered, or that is not known yet, the size is 0. A call then never
  // waits for a request that was sent before it, which is what strict order needs.
  #size = 0;
  #keep = 0;
  #sizedAt = 0;
  #drawnSinceSized = 0;

  constructor(nodes: Nodes, scheme: Scheme<T>, encodedName: string) {
    this.#nodes = nodes;
    this.#scheme = scheme;
    this.#encodedName = encodedName;
  }

  /** Returns a buffered ID without a promise if it can, which saves the caller two microtasks. */
  next(): T | Promise<T> {
    const run = this.#usableRun();
    if (!run) return this.take(1).then(([id]) => id as T);
    this.#drawnSinceSized++;
    return run.shift();
  }

  async take(count: number): Promise<T[]> {
    const deadline = performance.now() + this.#nodes.timeout;
    const ids: T[] = [];
    let mustAskAlone = false;
    while (!this.#fill(ids, count)) {
      const refill = mustAskAlone ? this.#startExactRefill() : this.#sharedRefill();
      const room = refill.isSent ? 0 : this.#scheme.largestRequest - refill.need;
      const need = Math.min(count - ids.length, room);
      refill.addShare({ ids, need });
      if (!(await refill.endsBefore(deadline))) throw this.#nodes.failure();

      const { failure } = refill;
      if (failure?.code === "exhausted" && refill.count > need) {
        // A tag that is too close to its limit for the whole request may have enough for this call.
        mustAskAlone = true;
      } else if (failure && need > 0) {
        throw copyOf(failure);
      }
    }
    return ids;
  }

  /** Appends buffered IDs until there are `count`, and tells whether there were enough. */
  #fill(ids: T[], count: number): boolean {
    while (ids.length < count) {
      const run = this.#usableRun();
      if (!run) return false;
      this.#drawnSinceSized += move(run, ids, count - ids.length);
    }
    return true;
  }

  /** This reads the clock each time, because no timer fires while the event loop is blocked. */
  #usableRun(): Run<T> | undefined {
    const now = performance.now();
    const active = this.#active;
    if (active && active.run.left > 0 && now < active.expires) return active.run;

    this.#standby = this.#standby.filter((block) => now < block.expires);
    this.#active = this.#standby.shift();
    if (this.#active && this.#standby.length === 0) this.#refill ??= this.#startPrefetch();
    return this.#active?.run;
  }

  /**
   * A caller in a tight loop never lets this timer fire before the buffer is empty. The request's
   * size and deadline are set only then, so that caller just waits for one round trip.
   */
  #startPrefetch(): Refill<T> {
    const refill = new Refill<T>();
    setTimeout(() => void this.#send(refill, this.#nextSize(refill.need))).unref();
    return refill;
  }

  /** All calls in this turn of the event loop get a share of the same request. */
  #sharedRefill(): Refill<T> {
    if (this.#refill) return this.#refill;
    const refill = new Refill<T>();
    setImmediate(() => void this.#send(refill, this.#nextSize(refill.need)));
    return (this.#refill = refill);
  }

  #startExactRefill(): Refill<T> {
    const refill = new Refill<T>();
    setImmediate(() => void this.#send(refill, refill.need));
    return refill;
  }

  /** Aims at a quarter of the time that IDs may be kept, so that a standby range is used. */
  #nextSize(need: number): number {
    const now = performance.now();
    const rate = (this.#drawnSinceSized + need) / Math.max(now - this.#sizedAt, 0.001);
    this.#drawnSinceSized = 0;
    this.#sizedAt = now;
    const wanted = Math.floor((rate * this.#keep) / 4);
    return Math.max(Math.min(wanted, 2 * this.#size, this.#scheme.largestRequest), need, 1);
  }

  async #send(refill: Refill<T>, count: number): Promise<void> {
    refill.count = count;
    if (this.#size === 0) this.#stopSharing(refill);
    const sentAt = performance.now();
    try {
      const grant = await this.#nodes.ask({
        path: this.#scheme.path(this.#encodedName, count),
        read: (json) => this.#scheme.read(json, count),
        isAwaited: () => refill.isAwaited,
      });
      this.#accept(refill, grant, sentAt);
    } catch (error) {
      // Whatever went wrong, a prefetch must not end the process with an unhandled rejection.
      refill.failure =
        error instanceof LeafdError ? error : new LeafdError("unreachable", String(error));
      if (refill.failure.code === "exhausted") this.#size = 0;
      else if (isRefusal(refill.failure)) this.#stopBuffering();
    }
    this.#stopSharing(refill);
    refill.end();
  }

  #accept(refill: Refill<T>, { runs, keep }: Grant<T>, sentAt: number): void {
    this.#size = refill.count;
    this.#keep = keep;
    let index = 0;
    for (const share of refill.shares) {
      for (let need = share.need; need > 0; ) {
        const run = runs[index] as Run<T>;
        need -= move(run, share.ids, need);
        if (run.left === 0) index++;
      }
    }
    for (const run of runs.slice(index)) this.#standby.push({ run, expires: sentAt + keep });
    if (keep === 0) this.#stopBuffering();
  }

  #stopSharing(refill: Refill<T>): void {
    if (this.#refill === refill) this.#refill = undefined;
  }

  #stopBuffering(): void {
    this.#size = 0;
    this.#active = undefined;
    this.#standby = [];
  }
}

/** Appends up to `most` of the run's IDs, and returns how many. */
function move<T>(run: Run<T>, ids: T[], most: number): number {
  const count = Math.min(run.left, most);
  for (let moved = 0; moved < count; moved++) ids.push(run.shift());
  return count;
}
