package leafd;

import java.util.Objects;

/**
 * A client for unit tests, which needs no node and opens no socket. Any name works. Each tag counts
 * from 1 with no gaps, each format's codes decode to 1, 2 and so on, and serials rise as text.
 */
public final class FakeClient extends Client {
  /** Makes a fake that has issued nothing. */
  public FakeClient() {
    super(FakeService::new, DEFAULT_TIMEOUT);
  }

  /** Makes every call fail at once with that code, until {@link #recover}. */
  public void failWith(ErrorCode code) {
    ((FakeService) service).setFailure(Objects.requireNonNull(code, "code"));
  }

  /** Makes calls work again. */
  public void recover() {
    ((FakeService) service).setFailure(null);
  }
}
