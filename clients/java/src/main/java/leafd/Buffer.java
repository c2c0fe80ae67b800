package leafd;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;

/**
 * Holds one name's IDs or codes, and fetches more before they run out. It is thread-safe. A
 * subclass draws from {@link #active} itself, and calls {@link #claim} if that is used up.
 */
abstract class Buffer {
  private static final int MOST_REQUESTS_IN_RESERVE = 16;
  private static final int MOST_REFILLS_AT_ONCE = 4;

  /**
   * One fetch. Its first {@code need} IDs go to {@code claimed}, for the caller who started it, and
   * the buffer gets the rest. That caller may read the outcome once it is done.
   */
  private static final class Request {
    final CountDownLatch done = new CountDownLatch(1);
    final List<Block> claimed = new ArrayList<>();
    final long need;
    final long count;
    LeafdException failure;

    Request(long need, long size) {
      this.need = need;
      count = Math.max(need, size);
    }
  }

  private final Client client;
  private final long largestRequest;

  // Only a draw reads `active` without the lock. The lock guards all else that follows.
  private final Object lock = new Object();
  private volatile Block active = Block.empty();
  private final Queue<Block> standby = new ArrayDeque<>();
  private final Queue<Request> refills = new ArrayDeque<>(); // Callers wait for the oldest.
  private Future<?> expiry = new CompletableFuture<>();

  // While the name may not be buffered, or is not known yet, `size` is 0. Each call then sends its
  // own request, which is what strict order needs.
  private long size;
  private long reserve; // How many IDs to hold on standby, if one request's are too few.
  private Duration keep = Duration.ZERO;
  private long drawn; // Since `sizedAt`.
  private long sizedAt;

  Buffer(Client client, long largestRequest) {
    this.client = client;
    this.largestRequest = largestRequest;
  }

  /** Asks for exactly {@code count} IDs. It runs on one of the client's own threads. */
  abstract Grant fetch(Service service, long count, long deadline);

  final Block active() {
    return active;
  }

  /** Returns blocks that hold {@code count} IDs in all, and that only the caller has. */
  final List<Block> claim(long count) {
    List<Block> claimed = new ArrayList<>();
    long deadline = client.deadline();
    boolean hasWaited = false;
    long missing = count;
    while ((missing -= active.claimInto(claimed, missing)) > 0) {
      Request awaited;
      boolean isOwn;
      synchronized (lock) {
        if (active.hasIds() || activateStandby()) {
          continue;
        }
        isOwn = refills.isEmpty();
        awaited = isOwn ? start(Math.min(missing, largestRequest), deadline) : refills.peek();
      }
      if (!hasWaited) {
        client.counters.waits.increment();
        hasWaited = true;
      }
      await(awaited, deadline);
      if (isOwn) {
        if (awaited.failure != null) {
          throw awaited.failure.copy();
        }
        claimed.addAll(awaited.claimed);
        missing -= awaited.claimed.isEmpty() ? 0 : awaited.need;
      }
    }
    return claimed;
  }

  private void await(Request request, long deadline) {
    try {
      if (!request.done.await(deadline - Nodes.now(), NANOSECONDS)) {
        throw client.service.lateness();
      }
    } catch (InterruptedException interruption) {
      throw LeafdException.interrupted();
    }
  }

  private boolean activateStandby() {
    standby.removeIf(block -> block.expires <= Nodes.now());
    if (standby.isEmpty()) {
      activate(Block.empty());
      return false;
    }
    activate(standby.remove());
    if (size > 0 && standby.isEmpty() && refills.isEmpty() || mayAddToReserve()) {
      start(0, client.deadline());
    }
    return true;
  }

  /** Refills overlap once callers outrun them, and the node then serves several with one commit. */
  private boolean mayAddToReserve() {
    long held = refills.size() * size;
    for (Block block : standby) {
      held += block.count;
    }
    return size == largestRequest && held < reserve && refills.size() < MOST_REFILLS_AT_ONCE;
  }

  private void activate(Block next) {
    drawn += Math.min(active.get(), active.count);
    active = next;
    expiry.cancel(false);
    if (next.count > 0) {
      // A timer ends the block, so that a draw need not read the clock.
      expiry = Threads.TIMER.schedule(() -> expire(next), next.expires - Nodes.now(), NANOSECONDS);
    }
  }

  private void expire(Block block) {
    synchronized (lock) {
      if (active == block) {
        activate(Block.empty());
      }
    }
  }

  /**
   * Returns the next request's size. It aims at a quarter of the time that IDs may be kept, so that
   * a standby range is used. The largest request may last only milliseconds, which one slow reply
   * would outlast, so a reserve makes up for it. That grows more slowly than callers draw, which
   * bounds the waste.
   */
  private long resize() {
    long now = Nodes.now();
    long wanted = (long) (drawn / 4.0 * keep.toNanos() / Math.max(now - sizedAt, 1));
    long allowed = Math.min(reserve + drawn / 2, MOST_REQUESTS_IN_RESERVE * largestRequest);
    reserve = size == largestRequest ? Math.max(Math.min(wanted - size, allowed), 0) : 0;
    drawn = 0;
    sizedAt = now;
    return Math.min(Math.max(wanted, 1), Math.min(2 * size, largestRequest));
  }

  private Request start(long need, long deadline) {
    drawn += need;
    return launch(new Request(need, resize()), deadline);
  }

  private Request launch(Request request, long deadline) {
    Threads.POOL.execute(() -> send(request, deadline));
    if (size > 0) {
      refills.add(request);
    }
    return request;
  }

  private void send(Request request, long deadline) {
    long began = Nodes.now();
    Grant grant = null;
    LeafdException failure = null;
    try {
      grant = fetch(client.service, request.count, deadline);
    } catch (LeafdException refusedOrLate) {
      failure = refusedOrLate;
    } catch (RuntimeException | Error unexpected) {
      // The request must end whatever happens, or callers would wait for it for ever.
      failure = new LeafdException(ErrorCode.UNREACHABLE, unexpected.toString());
    }
    synchronized (lock) {
      refills.remove(request);
      if (failure == null) {
        accept(request, grant, began);
      } else {
        fail(request, failure);
      }
    }
    request.done.countDown();
  }

  private void accept(Request request, Grant grant, long began) {
    size = request.count;
    keep = grant.keep;
    long missing = request.need;
    for (Block block : grant.blocks) {
      block.expires = began + keep.toNanos();
      missing -= block.claimInto(request.claimed, missing);
      if (block.hasIds()) {
        standby.add(block);
      }
    }
    if (keep.isZero()) {
      stopBuffering();
    } else if (mayAddToReserve()) {
      launch(new Request(0, size), client.deadline());
    }
  }

  private void stopBuffering() {
    size = 0;
    standby.clear();
    activate(Block.empty());
  }

  private void fail(Request request, LeafdException failure) {
    boolean isExhausted = failure.errorCode() == ErrorCode.EXHAUSTED;
    if (isExhausted) {
      size = 0;
    } else if (failure.isRefusal()) {
      stopBuffering();
    }
    // A tag that is too close to its limit for a whole range may still have enough IDs.
    if (!isExhausted || request.count == request.need) {
      request.failure = failure;
    }
  }
}
