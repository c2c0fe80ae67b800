package leafd;

import java.util.concurrent.atomic.LongAdder;

/** The running totals behind {@link Client.Stats}. A buffered draw touches none of them. */
final class Counters {
  final LongAdder requests = new LongAdder();
  final LongAdder failedRequests = new LongAdder();
  final LongAdder waits = new LongAdder();
}
