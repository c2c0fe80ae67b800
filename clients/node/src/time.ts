// All times are milliseconds of `performance.now()`, which never goes back.

export const longestTimer = 2 ** 31 - 1;

/** Runs the action once the event loop has read what has already arrived on its sockets. */
export function afterPendingInput(action: () => void): void {
  // The first callback may run before the loop polls again, but the second cannot.
  setImmediate(() => setImmediate(action));
}

/**
 * Starts a timer for something that waits for input. After the event loop was blocked, timers run
 * before input is read, so a plain one would give up on a reply that came in time.
 */
export function setInputTimeout(action: () => void, delay: number): NodeJS.Timeout {
  return setTimeout(afterPendingInput, Math.max(Math.ceil(delay), 1), action);
}

/** Keeps the process alive until the work ends. The client's sockets and pauses do not. */
export async function keepingAlive<T>(work: Promise<T>): Promise<T> {
  const timer = setInterval(() => undefined, longestTimer);
  try {
    return await work;
  } finally {
    clearInterval(timer);
  }
}
