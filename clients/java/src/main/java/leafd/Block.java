package leafd;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A range of IDs, or of places in an array of codes. An atomic add gives each caller an index of
 * its own, and an index beyond the range means that the block is used up. It extends its counter to
 * save each draw a pointer.
 */
@SuppressWarnings("serial") // It is never serialized.
final class Block extends AtomicLong {
  // These keep the fields below off the counter's cache line, which threads take from each other.
  private long gap1, gap2, gap3, gap4, gap5, gap6, gap7;

  final long first;
  final long count;
  final long stride;
  private final String[] texts; // Null in a block of IDs.
  long expires; // By Nodes.now(). The buffer's lock guards it.

  Block(long first, long count, long stride) {
    this(first, count, stride, null);
  }

  Block(String[] texts) {
    this(0, texts.length, 1, texts);
  }

  private Block(long first, long count, long stride, String[] texts) {
    this.first = first;
    this.count = count;
    this.stride = stride;
    this.texts = texts;
  }

  static Block empty() {
    return new Block(0, 0, 1);
  }

  long at(long index) {
    return first + index * stride;
  }

  String textAt(long index) {
    return texts[(int) at(index)];
  }

  boolean hasIds() {
    return get() < count;
  }

  /** Moves up to {@code most} IDs into the list, as a block of their own, and returns how many. */
  long claimInto(List<Block> claimed, long most) {
    long index = getAndAdd(most);
    long taken = Math.min(most, count - index);
    if (taken <= 0) {
      return 0;
    }
    claimed.add(new Block(at(index), taken, stride, texts));
    return taken;
  }
}
