import * as http from "node:http";
import * as https from "node:https";
import type { Socket } from "node:net";
import { urlToHttpOptions } from "node:url";

import { afterPendingInput, setInputTimeout } from "./time.js";

const largestReply = 1 << 20;
// Node.js cannot exit while a socket connects, even one that is unreferenced. So connecting is
// given up this soon if no caller waits for it.
const longestUnawaitedConnect = 500;

export interface Request {
  path: string;
  /** The default is POST, because a cache might replay the reply to a GET, and so repeat IDs. */
  method?: "GET" | "POST";
  /** Tells whether a caller is waiting at this moment. Without it, one always is. */
  isAwaited?: () => boolean;
}

export interface Reply {
  status: number;
  body: string;
  retryAfter: string;
}

export interface NoReply {
  cause: string;
  /** If this is false, no byte of the request has left. */
  wasSent: boolean;
  /** The node had closed the idle connection, which says nothing about its health. */
  wasStale: boolean;
}

/** Sends HTTP requests to one node, each at most once, on connections that it keeps open. */
export class Transport {
  readonly origin: string;
  readonly #basePath: string;
  readonly #isSecure: boolean;
  readonly #options: http.RequestOptions;

  constructor(address: string, token: string, ca: string | Uint8Array | undefined) {
    const url = parseUrl(address);
    this.origin = url.origin;
    this.#basePath = url.pathname.replace(/\/+$/, "");
    this.#isSecure = url.protocol === "https:";
    // Given the other members too, Node.js 18 takes the options for a URL, and ignores their path.
    const { hostname, port } = urlToHttpOptions(url);
    const pooling = { keepAlive: true, keepAliveMsecs: 15_000, maxSockets: 64 };
    this.#options = {
      hostname,
      port,
      headers: token === "" ? {} : { Authorization: `Bearer ${token}` },
      agent: this.#isSecure
        ? new https.Agent({ ...pooling, ca: ca === undefined ? undefined : Buffer.from(ca) })
        : new http.Agent(pooling),
    };
  }

  send({ path, method = "POST", isAwaited }: Request, timeout: number): Promise<Reply | NoReply> {
    return new Promise((resolve) => {
      const options = { ...this.#options, method, path: this.#basePath + path };
      const request = (this.#isSecure ? https : http).request(options);
      let wasIdle = false;
      let wasSent = false;
      let isOver = false;
      let connectTimer: NodeJS.Timeout | undefined;

      const end = (outcome: Reply | NoReply) => {
        isOver = true;
        clearTimeout(timer);
        clearTimeout(connectTimer);
        resolve(outcome);
      };
      const fail = (cause: string) => {
        if (isOver) return;
        end({ cause, wasSent, wasStale: wasIdle && !wasSent });
        request.destroy();
      };
      // Nothing is written before this, not even the header.
      const write = () => {
        if (isOver) return;
        clearTimeout(connectTimer);
        wasSent = true;
        request.end();
      };
      const timer = setInputTimeout(() => fail("timed out"), timeout).unref();

      request.on("socket", (socket: Socket) => {
        if (isOver) return;
        socket.unref();
        wasIdle = socket.bytesRead > 0;
        if (wasIdle) {
          // If the node has closed the connection, the request fails meanwhile.
          afterPendingInput(write);
          return;
        }
        socket.once(this.#isSecure ? "secureConnect" : "connect", write);
        connectTimer = setInputTimeout(() => {
          if (!socket.connecting) return;
          if (isAwaited?.() === false) fail("connecting timed out");
          else connectTimer?.refresh();
        }, longestUnawaitedConnect).unref();
      });
      request.on("response", (response) => {
        readReply(response).then(end, (error: unknown) => fail(describe(error)));
      });
      request.on("error", (error) => fail(describe(error)));
    });
  }
}

function parseUrl(address: string): URL {
  try {
    if (/^https?:\/\/[^@?#\s/][^@?#\s]*$/.test(address.trim())) return new URL(address);
  } catch {
    // That error holds the URL, which may hold a password.
  }
  throw new TypeError("a node's URL must be http://host:port or https://host:port");
}

async function readReply(response: http.IncomingMessage): Promise<Reply> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const part of response as AsyncIterable<Buffer>) {
    size += part.length;
    if (size > largestReply) break;
    parts.push(part);
  }
  return {
    status: response.statusCode ?? 0,
    body: size > largestReply ? "" : Buffer.concat(parts).toString(),
    retryAfter: response.headers["retry-after"] ?? "",
  };
}

function describe(error: unknown): string {
  // A host with several addresses gives one error for each, and no message of its own.
  if (error instanceof AggregateError) return error.errors.map(describe).join(", ");
  return error instanceof Error ? error.message : String(error);
}
