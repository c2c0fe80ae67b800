// Reads /api/status and /api/tags, or says why it cannot. types.js describes the replies.

const patienceMs = 5000;

/** Why there are no fresh figures, in words for the banner. */
export class Failure extends Error {}
export class TokenRefused extends Failure {
  constructor() {
    super("The token was refused.");
  }
}

// A request that carries the browser's login opens its password dialog at each refusal. So once
// that login has been refused, requests go without it, and carry the token that the page was given.
/** @type {RequestInit} */
let login = {};

/** @param {string} token */
export function useToken(token) {
  // Unlike a Bearer header, this can carry a token that is not ASCII.
  const pair = String.fromCharCode(...new TextEncoder().encode(`:${token}`));
  login = { credentials: "omit", headers: { Authorization: `Basic ${btoa(pair)}` } };
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
function send(path, options) {
  // Not relative to the page's own URL: fetch() refuses one that holds a password.
  const url = new URL(path, location.origin + location.pathname);
  // The browser's cache would make a request wait for an earlier one to the same URL.
  return fetch(String(url), { ...options, cache: "no-store" });
}

// The browser holds a refused request back while its dialog is open, which looks like a node that
// hangs. A node that refuses a request without a login does not hang.
async function isBrowserAsking() {
  if (login.credentials === "omit") return false;
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(), patienceMs / 5);
  const reply = await send("api/status", { credentials: "omit", signal: timeout.signal }).catch(() => null);
  return reply?.status === 401;
}

/** @param {Response} reply */
async function failureOf(reply) {
  if (reply.status === 401) {
    if (reply.headers.has("WWW-Authenticate")) login = { ...login, credentials: "omit" };
    return new TokenRefused();
  }
  const isOwn = reply.headers.get("Content-Type") === "application/problem+json";
  if (isOwn) return new Failure(`This node refused: ${(await reply.json()).detail}.`);
  return new Failure(`This node does not answer; a proxy answered ${reply.status} in its place.`);
}

/**
 * @param {string} path
 * @param {string[]} lists The arrays by which leafd's reply is told from a proxy's.
 * @param {AbortSignal} signal
 */
async function read(path, lists, signal) {
  const reply = await send(path, { ...login, signal });
  const json = reply.ok && (await reply.json().catch(() => null));
  if (!signal.aborted && lists.every((list) => Array.isArray(json?.[list]))) return json;
  throw signal.aborted ? new Error("aborted") : await failureOf(reply);
}

/**
 * It throws a Failure if there is nothing to show.
 * @param {string} query Which tags to list.
 * @param {AbortController} control
 * @param {(failure: Failure) => void} warn Hears of a failure that the reading may still outlast.
 * @returns {Promise<[Status, Listing]>}
 */
export async function readNode(query, control, warn) {
  let isOver = false;
  const timer = setTimeout(async () => {
    const isAsking = await isBrowserAsking();
    if (!isAsking) control.abort();
    else if (!isOver) warn(new TokenRefused());
  }, patienceMs);
  try {
    return [
      await read("api/status", ["problems", "cleared", "nodes"], control.signal),
      await read(`api/tags?${query}`, ["tags", "counters", "schemes"], control.signal),
    ];
  } catch (error) {
    throw error instanceof Failure ? error : new Failure("This node does not answer.");
  } finally {
    isOver = true;
    clearTimeout(timer);
  }
}
