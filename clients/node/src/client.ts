import { IdBuffer, type Scheme } from "./buffer.js";
import { checkCount, checkSerialOptions, checkText } from "./checks.js";
import { Nodes, type Question } from "./nodes.js";
import { readCodes, readDecoded, readRanges, readSerial, readSnowflake } from "./replies.js";
import { keepingAlive, longestTimer } from "./time.js";
import { Transport } from "./transport.js";

export interface ClientOptions {
  /** It is sent to nodes that ask for one. */
  token?: string | undefined;
  /** The longest that one call may take. The default is 10,000. */
  timeoutMs?: number | undefined;
  /** The certificates, in PEM, to trust for https:// nodes instead of the usual ones. */
  ca?: string | Uint8Array | undefined;
}

export interface SerialOptions {
  /** The same key always gets the same serial, so the call can be retried safely. */
  key?: string | undefined;
  /** One of the format's series, such as a branch's. Each has its own numbers and keys. */
  series?: string | undefined;
  /** The document's date as YYYY-MM-DD. It picks the period, unless the key has a serial. */
  date?: string | undefined;
}

const segments: Scheme<bigint> = {
  largestRequest: 1_000_000,
  path: (tag, count) => `/api/segment/get/${tag}?format=ranges&count=${count}`,
  read: readRanges,
};

const codes: Scheme<string> = {
  largestRequest: 10_000,
  path: (name, count) => `/api/code/get/${name}?format=json&count=${count}`,
  read: readCodes,
};

/**
 * Draws unique IDs from leafd. Make one per process or worker thread. A call that gets no ID
 * rejects with a `LeafdError`. The client needs no closing.
 */
export class Client {
  readonly #nodes: Nodes;
  readonly #segments = new Map<string, IdBuffer<bigint>>();
  readonly #codes = new Map<string, IdBuffer<string>>();

  /** Takes nodes such as "http://10.0.0.1:8080", and connects when it is first used. */
  constructor(urls: string | readonly string[], options: ClientOptions = {}) {
    const { timeoutMs = 10_000, ca } = options;
    const token = options.token?.trim() ?? "";
    if (!/^[!-~]*$/.test(token)) {
      throw new TypeError("a token must consist of ASCII characters other than spaces");
    }
    if (!Number.isFinite(timeoutMs) || timeoutMs <= 0 || timeoutMs >= longestTimer) {
      throw new RangeError("timeoutMs must be a positive number below 2^31 - 1");
    }
    const transports = [urls].flat().map((url) => new Transport(url, token, ca));
    if (transports.length === 0) throw new TypeError("a client needs the URL of at least one node");
    this.#nodes = new Nodes(transports, timeoutMs);
  }

  /** Returns a new segment ID of the tag, usually from memory. */
  async next(tag: string): Promise<bigint> {
    return this.#buffer(this.#segments, segments, tag).next();
  }

  /** Returns `count` new segment IDs of the tag, which need not be consecutive. */
  async take(tag: string, count: number): Promise<bigint[]> {
    checkCount(count);
    return this.#buffer(this.#segments, segments, tag).take(count);
  }

  /** Returns a new snowflake ID. Each one takes a request. */
  async snowflake(): Promise<bigint> {
    return this.#ask({ path: "/api/snowflake/get/id?format=json", read: readSnowflake });
  }

  /** Returns a new code of the named format, usually from memory. */
  async code(name: string): Promise<string> {
    return this.#buffer(this.#codes, codes, name).next();
  }

  /** Returns the ID behind a code. A mistyped code fails with `bad_request`. */
  async decode(name: string, text: string): Promise<bigint> {
    const path = `/api/code/decode/${encode("a name", name)}?code=${encode("a code", text)}`;
    return this.#ask({ method: "GET", path, read: readDecoded });
  }

  /**
   * Returns the next serial of the named format, or the one that the key already has. Without a
   * key, a request that may have reached a node is not sent again.
   */
  async serial(name: string, options: SerialOptions = {}): Promise<string> {
    checkSerialOptions(options);
    const { key, series, date } = options;
    const query = optional("key", key) + optional("series", series) + optional("date", date);
    const path = `/api/serial/get/${encode("a name", name)}?format=json${query}`;
    return this.#ask({ path, read: readSerial, atMostOnce: key === undefined });
  }

  #ask<T>(question: Question<T>): Promise<T> {
    return keepingAlive(this.#nodes.ask(question));
  }

  #buffer<T>(buffers: Map<string, IdBuffer<T>>, scheme: Scheme<T>, name: string): IdBuffer<T> {
    let buffer = buffers.get(name);
    if (!buffer) {
      buffer = new IdBuffer(this.#nodes, scheme, encode("a name", name));
      buffers.set(name, buffer);
    }
    return buffer;
  }
}

function optional(parameter: string, value: string | undefined): string {
  return value === undefined ? "" : `&${parameter}=${encodeURIComponent(value)}`;
}

function encode(what: string, text: string): string {
  checkText(what, text);
  return encodeURIComponent(text);
}
