package leafd;

import java.util.Locale;

/** The kinds of failure. Most are leafd's own codes, which its API reference explains. */
public enum ErrorCode {
  BAD_REQUEST,
  UNAUTHORIZED,
  FORBIDDEN,
  DISABLED,
  UNKNOWN_TAG,
  NOT_FOUND,
  BAD_TAG_ROW,
  EXHAUSTED,
  STORE_BEHIND,
  LAYOUT_MISMATCH,
  CLOCK_BEHIND,
  LEASE_LOST,
  STORE_UNAVAILABLE,
  OVERLOADED,
  /** No node answered. */
  UNREACHABLE,
  /** What answered was not leafd, or made no sense. */
  BAD_REPLY,
  /** The calling thread was interrupted while it waited. */
  INTERRUPTED,
  /** A code from a later release of leafd. {@link LeafdException#code} has its name. */
  OTHER;

  static ErrorCode of(String text) {
    for (ErrorCode code : values()) {
      if (code.text().equals(text)) {
        return code;
      }
    }
    return OTHER;
  }

  String text() {
    return name().toLowerCase(Locale.ROOT);
  }
}
