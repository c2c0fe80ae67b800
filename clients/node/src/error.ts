/** The codes of leafd's errors, and two for when no node gave a reply that could be read. */
export const errorCodes = [
  "bad_request",
  "unauthorized",
  "forbidden",
  "disabled",
  "unknown_tag",
  "not_found",
  "bad_tag_row",
  "exhausted",
  "store_behind",
  "layout_mismatch",
  "clock_behind",
  "lease_lost",
  "store_unavailable",
  "overloaded",
  "unreachable",
  "bad_reply",
] as const;

export type ErrorCode = (typeof errorCodes)[number];

/** Says why a call got no ID. */
export class LeafdError extends Error {
  override readonly name = "LeafdError";

  constructor(
    /** A node of a later release may send a code that this type does not list. */
    readonly code: ErrorCode,
    /** The cause and the remedy, for people. */
    readonly detail: string,
    /** The reply's HTTP status, or 0 if there was no reply. */
    readonly status = 0,
  ) {
    super(`${code}: ${detail}`);
  }
}

/** Tells whether leafd gave this error, and not a proxy or the network. */
export function isFromNode(error: LeafdError): boolean {
  return error.code !== "unreachable" && error.code !== "bad_reply";
}

/** Tells whether the same request would fail again, on any node. */
export function isRefusal(error: LeafdError): boolean {
  return isFromNode(error) && error.status >= 400 && error.status < 500;
}

/** Gives a caller an error of its own, which it may change, and whose stack shows its call. */
export function copyOf(error: LeafdError): LeafdError {
  return new LeafdError(error.code, error.detail, error.status);
}
