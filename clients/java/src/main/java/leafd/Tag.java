package leafd;

import java.util.function.LongSupplier;

/** One sequence of segment IDs, with its buffer. It is thread-safe. */
public final class Tag extends Buffer implements LongSupplier {
  private static final int LARGEST_REQUEST = 1_000_000;

  private final String name;

  Tag(Client client, String name) {
    super(client, LARGEST_REQUEST);
    this.name = name;
  }

  /** Returns a new ID, or throws a {@link LeafdException}. */
  public long next() {
    Block block = active();
    long index = block.getAndIncrement();
    return index < block.count ? block.at(index) : claim(1).get(0).at(0);
  }

  @Override
  public long getAsLong() {
    return next();
  }

  /** Returns {@code count} new IDs, which need not be consecutive. */
  public long[] take(int count) {
    if (count < 0) {
      throw new IllegalArgumentException("the count must not be negative");
    }
    long[] ids = new long[count];
    int filled = 0;
    for (Block block : claim(count)) {
      for (long index = 0; index < block.count; index++) {
        ids[filled++] = block.at(index);
      }
    }
    return ids;
  }

  @Override
  Grant fetch(Service service, long count, long deadline) {
    return service.segmentIds(name, count, deadline);
  }
}
