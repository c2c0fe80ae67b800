package leafd;

import java.math.BigInteger;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The IDs or codes of one reply, and how long they may be kept. */
final class Grant {
  final List<Block> blocks;
  final Duration keep;

  Grant(List<Block> blocks, Duration keep) {
    this.blocks = blocks;
    this.keep = keep;
  }

  /** Reads a reply that must have {@code count} different IDs, as ranges. */
  static Grant ofRanges(Map<?, ?> reply, long count) {
    List<Block> blocks = new ArrayList<>();
    long missing = count;
    BigInteger commonStride = BigInteger.ZERO;
    for (Object item : (List<?>) reply.get("ranges")) {
      Map<?, ?> range = (Map<?, ?>) item;
      long first = Json.id(range.get("first"));
      Block block = new Block(first, (Long) range.get("count"), (Long) range.get("stride"));
      Json.require(block.stride > 0 && block.count > 0 && block.count <= missing);
      Json.require(block.count - 1 <= (Long.MAX_VALUE - first) / block.stride);
      blocks.add(block);
      missing -= block.count;
      commonStride = commonStride.gcd(BigInteger.valueOf(block.stride));
    }
    Json.require(missing == 0);
    // With several ticket servers, IDs rise per server. The remainder tells the servers apart.
    Map<Long, Long> lastByRemainder = new HashMap<>();
    for (Block block : blocks) {
      long remainder = block.first % commonStride.longValue();
      Long earlier = lastByRemainder.put(remainder, block.at(block.count - 1));
      Json.require(earlier == null || earlier < block.first);
    }
    return new Grant(blocks, keepOf(reply));
  }

  /** Reads a reply that must have {@code count} different texts. */
  static Grant ofTexts(Map<?, ?> reply, long count) {
    List<?> items = (List<?>) reply.get("ids");
    Json.require(items.size() == count && new HashSet<>(items).size() == count);
    String[] texts = items.toArray(new String[0]);
    for (String text : texts) {
      Json.require(!text.isEmpty());
    }
    return new Grant(List.of(new Block(texts)), keepOf(reply));
  }

  private static Duration keepOf(Map<?, ?> reply) {
    long seconds = Objects.requireNonNullElse((Long) reply.get("keep_seconds"), 0L);
    Json.require(seconds >= 0 && seconds <= Integer.MAX_VALUE);
    return Duration.ofSeconds(seconds);
  }
}
