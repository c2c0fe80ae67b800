package support;

import static support.Checks.check;
import static support.Checks.checkEqual;

import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import java.util.function.Supplier;

/** Saves rows on two threads, and kills the node in use while they do. */
public final class Failover {
  private static final int ROWS = 10_000;
  private static final int BATCH = 100;
  private static final int STEP = 1_000_000; // The tags' step in run.sh.

  // A client may hold three times what it has drawn. After a later kill, it might need no node.
  private static final int ROWS_BEFORE_KILL = 2_000;

  private Failover() { }

  /** {@code save} stores that many rows, and {@code savedIds} reads the keys of all rows. */
  public static void run(String tag, IntConsumer save, Supplier<List<Long>> savedIds)
      throws Exception {
    Node victim = Node.named("victim");
    Node survivor = Node.named("survivor");
    long atStart = survivor.next(tag);

    AtomicInteger saved = new AtomicInteger();
    Callable<Void> saveBatch = () -> {
      save.accept(BATCH);
      if (saved.addAndGet(BATCH) == ROWS_BEFORE_KILL) {
        checkEqual("the survivor served nothing before the kill", atStart + 1, survivor.next(tag));
        victim.signal("KILL");
      }
      return null;
    };
    ExecutorService threads = Executors.newFixedThreadPool(2);
    try {
      for (Future<Void> batch : threads.invokeAll(Collections.nCopies(ROWS / BATCH, saveBatch))) {
        batch.get();
      }
    } finally {
      threads.shutdown();
    }

    List<Long> ids = savedIds.get();
    checkEqual("every row has an ID of its own", (long) ROWS, ids.stream().distinct().count());
    // No other node has an ID that lies between two from one range of the survivor.
    long atEnd = survivor.next(tag);
    check("the survivor stayed in one range", atEnd - atStart < STEP);
    long rescued = ids.stream().filter(id -> id > atStart + 1 && id < atEnd).count();
    check("the survivor served " + rescued + " rows after the kill", rescued > 0);
  }
}
