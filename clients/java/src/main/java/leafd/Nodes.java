package leafd;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;

/**
 * Sends requests with failover and backoff. It stays with a node until that one fails. It is
 * thread-safe, and its times are those of {@link #now}.
 */
final class Nodes {
  private static final long FIRST_BACKOFF = MILLISECONDS.toNanos(50);
  private static final long LONGEST_BACKOFF = SECONDS.toNanos(1);
  private static final long LONGEST_RETRY_AFTER = SECONDS.toNanos(10);
  private static final long LONGEST_PROBE = SECONDS.toNanos(2);
  private static final long ORIGIN = System.nanoTime();

  /** One daemon's address and its recent failures. They change only under the list's lock. */
  private static final class Node {
    final Address address;
    LeafdException failure;
    long backoff;
    volatile long retryAt;

    Node(String url) {
      address = new Address(url);
    }
  }

  private final List<Node> nodes = new ArrayList<>();
  private final Http http;
  private final long patience; // How long one node may take.
  private final Counters counters;

  Nodes(List<String> urls, Http http, long patience, Counters counters) {
    if (urls.isEmpty()) {
      throw new IllegalArgumentException("a client needs the URL of at least one node");
    }
    for (String url : urls) {
      nodes.add(new Node(url));
    }
    this.http = http;
    this.patience = patience;
    this.counters = counters;
  }

  /** Returns nanoseconds on a clock that never goes back or below zero. */
  static long now() {
    return System.nanoTime() - ORIGIN;
  }

  /** Tries the nodes until one answers or refuses, or until the deadline. */
  <T> T ask(String path, Function<Map<?, ?>, T> reader, long deadline) {
    return ask(path, reader, deadline, null);
  }

  /** Also gives up once a node may have got the request, and adds the warning to that failure. */
  <T> T askAtMostOnce(String path, Function<Map<?, ?>, T> reader, long deadline, String warning) {
    return ask(path, reader, deadline, warning);
  }

  private <T> T ask(String path, Function<Map<?, ?>, T> reader, long deadline, String warning) {
    boolean mayRepeat = warning == null;
    while (true) {
      Node node = awaitNode(deadline);
      LeafdException failure;
      long retryAfter = 0;
      boolean mayHaveArrived = true;
      counters.requests.increment();
      try {
        // This is a POST because a cache might replay the reply to a GET, and so repeat IDs. The
        // JDK would also send a GET again by itself.
        long timeout = Math.max(Math.min(patience, deadline - now()), 1);
        Reply reply = http.send("POST", node.address, path, timeout);
        retryAfter = reply.retryAfter;
        T result = reply.read(reader);
        noteAnswer(node);
        return result;
      } catch (LeafdException inReply) {
        failure = inReply;
      } catch (Http.NoReply silence) {
        failure = silence.failure;
        mayHaveArrived = silence.mayHaveArrived;
      } catch (InterruptedException interruption) {
        throw LeafdException.interrupted().adding(mayRepeat ? "" : warning);
      }
      counters.failedRequests.increment();
      if (failure.isRefusal()) {
        throw failure;
      }
      noteFailure(node, failure, retryAfter);
      if (mayHaveArrived && !mayRepeat) {
        throw failure.adding(warning);
      }
    }
  }

  /** Returns once a node answers a GET with 200. Each gets one try, which leaves no backoff. */
  void probe(String path) {
    List<LeafdException> failures = new ArrayList<>();
    for (Node node : byPreference()) {
      try {
        Reply reply = http.send("GET", node.address, path, Math.min(patience, LONGEST_PROBE));
        if (reply.status == 200) {
          return;
        }
        failures.add(reply.error());
      } catch (Http.NoReply silence) {
        failures.add(silence.failure);
      } catch (InterruptedException interruption) {
        throw LeafdException.interrupted();
      }
    }
    throw mostTelling(failures);
  }

  /** Says why no answer has come. */
  synchronized LeafdException failure() {
    List<LeafdException> failures = new ArrayList<>();
    for (Node node : nodes) {
      if (node.failure != null) {
        failures.add(node.failure);
      }
    }
    return mostTelling(failures);
  }

  /** A node's own explanation is better than any other. */
  private static LeafdException mostTelling(List<LeafdException> failures) {
    LeafdException best = new LeafdException(ErrorCode.UNREACHABLE, "no node answered in time");
    for (LeafdException failure : failures) {
      if (!best.isFromNode() && (failure.isFromNode() || failure.status() >= best.status())) {
        best = failure;
      }
    }
    return best.copy();
  }

  /** Waits until some node may be asked, and throws if that would be after the deadline. */
  private Node awaitNode(long deadline) {
    while (true) {
      Node node = byPreference().get(0);
      long retryAt = node.retryAt;
      long now = now();
      if (Math.max(now, retryAt) >= deadline) {
        throw failure();
      }
      if (retryAt <= now) {
        return node;
      }
      try {
        NANOSECONDS.sleep(retryAt - now);
      } catch (InterruptedException interruption) {
        throw LeafdException.interrupted();
      }
    }
  }

  private synchronized List<Node> byPreference() {
    List<Node> sorted = new ArrayList<>(nodes);
    sorted.sort(Comparator.comparingLong(node -> node.retryAt));
    return sorted;
  }

  private synchronized void noteAnswer(Node node) {
    node.failure = null;
    node.backoff = 0;
    node.retryAt = 0;
  }

  private synchronized void noteFailure(Node node, LeafdException failure, long retryAfter) {
    node.failure = failure;
    node.backoff = Math.min(Math.max(2 * node.backoff, FIRST_BACKOFF), LONGEST_BACKOFF);
    long pause = ThreadLocalRandom.current().nextLong(node.backoff / 2, node.backoff);
    node.retryAt = now() + Math.min(retryAfter, LONGEST_RETRY_AFTER) + pause;
  }
}
