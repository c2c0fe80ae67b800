// The checks of arguments that the client and its fake share. JavaScript can pass anything.

const loneSurrogate = /\p{Surrogate}/u;

export function checkText(what: string, text: unknown): asserts text is string {
  if (typeof text !== "string" || loneSurrogate.test(text)) {
    throw new TypeError(`${what} must be a string of well-formed Unicode`);
  }
}

export function checkCount(count: number): void {
  if (!Number.isSafeInteger(count) || count < 0) {
    throw new RangeError("a count must be an integer, and not negative");
  }
}

/** Returns the key in a serial's options. A key that is given wrongly never counts as none. */
export function keyOf(options: unknown): string | undefined {
  if (typeof options !== "object" || options === null) {
    throw new TypeError("a serial's options must be an object, such as { key }");
  }
  const { key } = options as { key?: unknown };
  if (key === undefined) return undefined;
  checkText("a key", key);
  if (key === "") throw new TypeError("a key must not be empty");
  return key;
}
