package leafd;

/** Says why a call failed. */
public final class LeafdException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final String code;
  private final String detail;
  private final int status;

  LeafdException(String code, String detail, int status) {
    super(code + ": " + detail);
    this.code = code;
    this.detail = detail;
    this.status = status;
  }

  /** Makes an error that no reply stands behind. */
  LeafdException(ErrorCode code, String detail) {
    this(code.text(), detail, 0);
  }

  /** Returns the kind of failure, which is {@link ErrorCode#OTHER} for a later release's code. */
  public ErrorCode errorCode() {
    return ErrorCode.of(code);
  }

  /**
   * Returns the code of the node's reply, such as "unknown_tag". If no node gave such a reply, it
   * is "unreachable" or "bad_reply". It is "interrupted" if the calling thread was.
   */
  public String code() {
    return code;
  }

  /** Returns the cause and the remedy, which are meant for people. */
  public String detail() {
    return detail;
  }

  /** Returns the reply's HTTP status, or 0 if there was no reply. */
  public int status() {
    return status;
  }

  /** Tells whether leafd gave this error, and not a proxy or the network. */
  boolean isFromNode() {
    return status != 0 && errorCode() != ErrorCode.BAD_REPLY;
  }

  /** Tells whether the same request would fail again, on any node. */
  boolean isRefusal() {
    return isFromNode() && status >= 400 && status < 500;
  }

  /** Returns the same error with the stack trace of the current thread. */
  LeafdException copy() {
    return adding("");
  }

  /** Returns a copy whose detail ends with the remark. */
  LeafdException adding(String remark) {
    return new LeafdException(code, detail + remark, status);
  }

  static LeafdException interrupted() {
    Thread.currentThread().interrupt();
    return new LeafdException(ErrorCode.INTERRUPTED, "the thread was interrupted while it waited");
  }
}
