package leafd;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/** What came back from a node, or from whatever stands in front of it. */
final class Reply {
  final int status;
  final long retryAfter; // In nanoseconds, and 0 if the reply asks for no pause.
  private final String body;

  Reply(int status, String retryAfter, String body) {
    this.status = status;
    this.retryAfter =
        retryAfter.matches("[0-9]{1,9}") ? SECONDS.toNanos(Long.parseLong(retryAfter)) : 0;
    this.body = body;
  }

  /**
   * Returns what the reader makes of a successful reply, or throws the error that the reply holds.
   * The reader rejects a document by any exception, such as a failed cast or a missing member.
   */
  <T> T read(Function<Map<?, ?>, T> reader) {
    if (status != 200) {
      throw error();
    }
    try {
      return reader.apply((Map<?, ?>) Json.parse(body));
    } catch (RuntimeException malformed) {
      throw foreign();
    }
  }

  LeafdException error() {
    try {
      // Anything less than this may come from a proxy, and the client then tries the next node.
      Map<?, ?> document = (Map<?, ?>) Json.parse(body);
      Json.require((Long) document.get("status") == status);
      String code = Objects.requireNonNull((String) document.get("code"));
      String detail = Objects.requireNonNull((String) document.get("detail"));
      return new LeafdException(code, detail, status);
    } catch (RuntimeException malformed) {
      return foreign();
    }
  }

  private LeafdException foreign() {
    String detail = "the reply with status " + status + " is not leafd's";
    return new LeafdException(ErrorCode.BAD_REPLY.text(), detail, status);
  }
}
