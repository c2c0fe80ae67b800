import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntToLongFunction;
import leafd.Client;
import leafd.Tag;

/** Takes a URL and a tag, and prints nanoseconds per ID for each way to draw. See bench.sh. */
final class Bench {
  private static final int COUNT = 200_000_000;
  private static final AtomicLong COUNTER = new AtomicLong();
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private static volatile long sum;

  public static void main(String[] arguments) {
    Tag tag = new Client(List.of(arguments[0])).tag(arguments[1]);
    URI route = URI.create(arguments[0] + "/api/segment/get/" + arguments[1]);
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    for (int warmUp = 0; warmUp < 100; warmUp++) {
      sum += bare(COUNT / 500) + buffered(tag, COUNT / 500) + oneRequestEach(route, 100);
    }
    System.out.println("bare " + measure(COUNT, Bench::bare));
    IntToLongFunction buffered = count -> buffered(tag, count);
    long before = threads.getCurrentThreadAllocatedBytes();
    double cost = measure(COUNT, buffered);
    double allocated = threads.getCurrentThreadAllocatedBytes() - before;
    System.out.println("buffered " + cost);
    System.out.println("bytes_allocated " + allocated / COUNT);
    System.out.println("one_request_each " + measure(5000, count -> oneRequestEach(route, count)));
  }

  private static double measure(int count, IntToLongFunction work) {
    long began = System.nanoTime();
    sum += work.applyAsLong(count);
    return (System.nanoTime() - began) / (double) count;
  }

  private static long bare(int count) {
    long total = 0;
    for (int i = 0; i < count; i++) {
      total += COUNTER.getAndIncrement();
    }
    return total;
  }

  private static long buffered(Tag tag, int count) {
    long total = 0;
    for (int i = 0; i < count; i++) {
      total += tag.next();
    }
    return total;
  }

  private static long oneRequestEach(URI route, int count) {
    HttpRequest request = HttpRequest.newBuilder(route).build();
    long total = 0;
    try {
      for (int i = 0; i < count; i++) {
        total += Long.parseLong(HTTP.send(request, HttpResponse.BodyHandlers.ofString()).body());
      }
    } catch (Exception failure) {
      throw new IllegalStateException(failure);
    }
    return total;
  }
}
