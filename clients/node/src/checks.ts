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

/** An option that is given wrongly never counts as none. */
export function checkSerialOptions(options: unknown): void {
  if (typeof options !== "object" || options === null) {
    throw new TypeError("a serial's options must be an object, such as { key }");
  }
  const { key, series, date } = options as Record<string, unknown>;
  for (const [what, text] of Object.entries({ "a key": key, "a series": series })) {
    if (text === undefined) continue;
    checkText(what, text);
    if (text === "") throw new TypeError(`${what} must not be empty`);
  }
  if (date !== undefined && !isDay(date)) {
    throw new TypeError("a date must be a string that gives a day as YYYY-MM-DD");
  }
}

function isDay(date: unknown): boolean {
  if (typeof date !== "string" || !/^\d{4}-\d\d-\d\d$/.test(date)) return false;
  // The parser turns February 30 into a day of March.
  return new Date(date).getUTCDate() === Number(date.slice(-2));
}
