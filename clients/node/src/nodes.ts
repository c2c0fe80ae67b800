import { performance } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";

import { copyOf, isFromNode, isRefusal, LeafdError } from "./error.js";
import { interpret, type Reader } from "./replies.js";
import type { Request, Transport } from "./transport.js";

const firstBackoff = 50;
const longestBackoff = 1000;
const longestRetryAfter = 10_000;
const notSentAgain = "; the serial may have been issued, so the request was not sent again";

export interface Question<T> extends Request {
  read: Reader<T>;
  /** The request must not reach a node twice, as for a serial without a key. */
  atMostOnce?: boolean;
}

/** One daemon and its recent failures. */
class Node {
  failure: LeafdError | undefined;
  retryAt = 0;
  #backoff = 0;

  constructor(readonly transport: Transport) {}

  noteAnswer(): void {
    this.failure = undefined;
    this.retryAt = this.#backoff = 0;
  }

  noteFailure(failure: LeafdError, retryAfter: string): void {
    const asked = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : 0;
    this.failure = failure;
    this.#backoff = Math.min(Math.max(2 * this.#backoff, firstBackoff), longestBackoff);
    const pause = (this.#backoff * (1 + Math.random())) / 2;
    this.retryAt = performance.now() + Math.min(asked, longestRetryAfter) + pause;
  }
}

/**
 * Sends requests with failover and backoff, and stays with a node until that one fails. It does
 * not keep the process alive, so whoever waits for it must.
 */
export class Nodes {
  readonly #nodes: Node[];

  constructor(
    transports: Transport[],
    readonly timeout: number,
  ) {
    this.#nodes = transports.map((transport) => new Node(transport));
  }

  /** Tries the nodes until one answers or refuses, or until the timeout. */
  async ask<T>(question: Question<T>): Promise<T> {
    const deadline = performance.now() + this.timeout;
    for (;;) {
      const node = await this.#choose(deadline);
      // A node that hangs must leave time for two more.
      const patience = Math.min(this.timeout / 3, deadline - performance.now());
      const reply = await node.transport.send(question, patience);
      const isReply = "status" in reply;
      if (!isReply && reply.wasStale) continue;

      const outcome = isReply
        ? interpret(reply, question.read)
        : new LeafdError("unreachable", `${node.transport.origin}: ${reply.cause}`);
      if (!(outcome instanceof LeafdError)) {
        node.noteAnswer();
        return outcome;
      }
      if (isRefusal(outcome)) throw outcome;
      node.noteFailure(outcome, isReply ? reply.retryAfter : "");
      if (question.atMostOnce && (isReply || reply.wasSent)) {
        throw new LeafdError(outcome.code, outcome.detail + notSentAgain, outcome.status);
      }
      // A process that has nothing else to do exits in this pause.
      if (question.isAwaited?.() === false) await sleep(firstBackoff, undefined, { ref: false });
    }
  }

  /** Says why no answer has come. A node's own explanation is better than any other. */
  failure(): LeafdError {
    let best = new LeafdError("unreachable", "no node answered in time");
    for (const { failure } of this.#nodes) {
      if (failure && isFromNode(failure)) return copyOf(failure);
      if (failure && failure.status >= best.status) best = failure;
    }
    return copyOf(best);
  }

  /** Waits until some node may be asked, and fails at once if that would be too late. */
  async #choose(deadline: number): Promise<Node> {
    for (;;) {
      const node = this.#nodes.reduce((best, each) => (each.retryAt < best.retryAt ? each : best));
      const now = performance.now();
      if (Math.max(now, node.retryAt) >= deadline) throw this.failure();
      if (node.retryAt <= now) return node;
      await sleep(Math.ceil(node.retryAt - now), undefined, { ref: false });
    }
  }
}
