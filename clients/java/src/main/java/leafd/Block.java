package leafd;

import java.nio.LongBuffer;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A range of IDs. An atomic add gives each caller an index of its own, and an index beyond the
 * range means that the block is used up. It extends its counter to save each draw a pointer.
 */
@SuppressWarnings("serial") // It is never serialized.
final class Block extends AtomicLong {
  final long first;
  final long count;
  final long stride;
  long expires; // By Nodes.now(). The tag's lock guards it.

  Block(long first, long count, long stride) {
    this.first = first;
    this.count = count;
    this.stride = stride;
  }

  static Block empty() {
    return new Block(0, 0, 1);
  }

  long at(long index) {
    return first + index * stride;
  }

  boolean hasIds() {
    return get() < count;
  }

  /** Moves IDs into the buffer until it is full or the block is used up. */
  void claimInto(LongBuffer ids) {
    for (long index = getAndAdd(ids.remaining()); index < count && ids.hasRemaining(); index++) {
      ids.put(at(index));
    }
  }
}
