package leafd;

/**
 * What a client asks of leafd, which is played by real nodes or by the fake. Each call gives its
 * result or throws a {@link LeafdException}. Deadlines are by {@link Nodes#now}.
 */
interface Service {
  Grant segmentIds(String tag, long count, long deadline);

  Grant codes(String name, long count, long deadline);

  long snowflake(long deadline);

  long decode(String name, String text, long deadline);

  String serial(String name, SerialOptions options, long deadline);

  void checkReady();

  /** Says why a request that is still under way has no answer yet. */
  LeafdException lateness();
}
