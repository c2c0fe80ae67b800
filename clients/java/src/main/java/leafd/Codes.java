package leafd;

/** The codes of one format, with their buffer. It is thread-safe. */
final class Codes extends Buffer {
  private static final int LARGEST_REQUEST = 10_000;

  private final String name;

  Codes(Client client, String name) {
    super(client, LARGEST_REQUEST);
    this.name = name;
  }

  String next() {
    Block block = active();
    long index = block.getAndIncrement();
    return index < block.count ? block.textAt(index) : claim(1).get(0).textAt(0);
  }

  @Override
  Grant fetch(Service service, long count, long deadline) {
    return service.codes(name, count, deadline);
  }
}
