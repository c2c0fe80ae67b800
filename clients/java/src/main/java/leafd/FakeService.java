package leafd;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** Plays leafd for a {@link FakeClient}. It lets no ID be buffered, so a failure shows at once. */
final class FakeService implements Service {
  private static final Pattern SERIES = Pattern.compile("[A-Za-z0-9_.-]{1,40}");

  private final Counters counters;
  private final Map<String, Long> lastIds = new HashMap<>();
  private final Map<String, Map<String, Long>> idsByCode = new HashMap<>();
  private final Map<List<String>, Long> lastSerials = new HashMap<>();
  private final Map<List<String>, String> serialsByKey = new HashMap<>();
  private long lastSnowflake = 1L << 60;
  private ErrorCode failure; // Null while calls work.

  FakeService(Counters counters) {
    this.counters = counters;
  }

  synchronized void setFailure(ErrorCode failure) {
    this.failure = failure;
  }

  @Override
  public synchronized Grant segmentIds(String tag, long count, long deadline) {
    receive();
    long last = lastIds.merge(tag, count, Long::sum);
    return new Grant(List.of(new Block(last - count + 1, count, 1)), Duration.ZERO);
  }

  @Override
  public synchronized Grant codes(String name, long count, long deadline) {
    receive();
    Map<String, Long> issued = idsByCode.computeIfAbsent(name, unused -> new HashMap<>());
    String[] texts = new String[(int) count];
    for (int index = 0; index < count; index++) {
      long id = issued.size() + 1;
      texts[index] = String.format(Locale.ROOT, "FAKE-%09d", id);
      issued.put(texts[index], id);
    }
    return new Grant(List.of(new Block(texts)), Duration.ZERO);
  }

  @Override
  public synchronized long snowflake(long deadline) {
    receive();
    return ++lastSnowflake;
  }

  @Override
  public synchronized long decode(String name, String text, long deadline) {
    receive();
    Long id = idsByCode.getOrDefault(name, Map.of()).get(text);
    if (id == null) {
      throw refuse("the fake has issued no such code");
    }
    return id;
  }

  @Override
  public synchronized String serial(String name, SerialOptions options, long deadline) {
    receive();
    if (options.series != null && !SERIES.matcher(options.series).matches()) {
      throw refuse("a series must be 1 to 40 ASCII letters, digits, '-', '_' or '.'");
    }
    String prefix = options.series == null ? "" : name + "-" + options.series + "-";
    if (options.key == null) {
      return nextSerial(name, prefix);
    }
    return serialsByKey.computeIfAbsent(
        List.of(name, prefix, options.key), unused -> nextSerial(name, prefix));
  }

  @Override
  public synchronized void checkReady() {
    if (failure != null) {
      throw new LeafdException(failure, "the fake was told to fail");
    }
  }

  @Override
  public LeafdException lateness() {
    return new LeafdException(ErrorCode.UNREACHABLE, "the fake did not answer in time");
  }

  private void receive() {
    counters.requests.increment();
    if (failure != null) {
      counters.failedRequests.increment();
    }
    checkReady();
  }

  private LeafdException refuse(String detail) {
    counters.failedRequests.increment();
    return new LeafdException(ErrorCode.BAD_REQUEST, detail);
  }

  private String nextSerial(String name, String prefix) {
    long number = lastSerials.merge(List.of(name, prefix), 1L, Long::sum);
    return String.format(Locale.ROOT, "%s%09d", prefix, number);
  }
}
