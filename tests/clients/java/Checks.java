import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.LocalDate;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import leafd.Client;
import leafd.ErrorCode;
import leafd.FakeClient;
import leafd.LeafdException;
import leafd.SerialOptions;

/** Checks what only the Java client has, against scripted nodes. It prints "passed" or throws. */
final class Checks {
  private static final int MILLION = 1_000_000;

  /** Issues the IDs from 1 to its limit, and is ready if it has any. */
  private static final class Node implements AutoCloseable {
    final HttpServer server;
    final long limit;
    volatile long issued;
    volatile int requests;

    Node(long limit) throws IOException {
      this.limit = limit;
      server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
      server.createContext("/", this::answer);
      server.start();
    }

    String url() {
      return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    private void answer(HttpExchange exchange) throws IOException {
      requests++;
      if (limit == 0) {
        refuse(exchange, 503, "store_unavailable");
      } else if (exchange.getRequestURI().getPath().equals("/readyz")) {
        reply(exchange, 200, "ready\n");
      } else {
        issue(exchange, Long.parseLong(exchange.getRequestURI().getQuery().split("count=")[1]));
      }
    }

    private void issue(HttpExchange exchange, long count) throws IOException {
      if (count < 1 || count > MILLION) {
        refuse(exchange, 400, "bad_request");
      } else if (issued + count > limit) {
        refuse(exchange, 409, "exhausted");
      } else {
        issued += count;
        String body = "{'ranges':[{'first':'%s','count':%s,'stride':1}],'keep_seconds':600}";
        reply(exchange, 200, body.formatted(issued - count + 1, count));
      }
    }

    private static void refuse(HttpExchange exchange, int status, String code) throws IOException {
      reply(exchange, status, "{'status':%s,'code':'%s','detail':''}".formatted(status, code));
    }

    private static void reply(HttpExchange exchange, int status, String body) throws IOException {
      exchange.sendResponseHeaders(status, body.length());
      exchange.getResponseBody().write(body.replace('\'', '"').getBytes(UTF_8));
      exchange.close();
    }

    @Override
    public void close() {
      server.stop(0);
    }
  }

  public static void main(String[] arguments) throws Exception {
    readinessTakesOneTryPerNode();
    statsCountRetriesAndWaits();
    heavyUseBuildsAReserveAndWastesLittle();
    theReserveOutlastsAnExhaustedRefill();
    badKeysAreRefused();
    badSeriesAndDatesAreRefused();
    System.out.println("passed");
  }

  private static void readinessTakesOneTryPerNode() throws IOException {
    try (Node down = new Node(0); Node up = new Node(1)) {
      Client stranded = new Client(List.of(down.url()));
      expect(ErrorCode.STORE_UNAVAILABLE, failureOf(stranded::checkReady));
      expect(1, down.requests);
      new Client(List.of(down.url(), up.url())).checkReady();
      expect(List.of(2, 1, 0L), List.of(down.requests, up.requests, up.issued));
    }
    FakeClient fake = new FakeClient();
    fake.checkReady();
    fake.failWith(ErrorCode.UNREACHABLE);
    expect(ErrorCode.UNREACHABLE, failureOf(fake::checkReady));
  }

  private static void statsCountRetriesAndWaits() throws IOException {
    try (Node down = new Node(0); Node up = new Node(MILLION)) {
      Client client = new Client(List.of(down.url(), up.url()));
      client.take("order", 100);
      Client.Stats first = client.stats();
      client.take("order", 100); // This brings a surplus, which serves the next call.
      client.next("order");
      expect(List.of(2L, 1L, 1L), List.of(first.requests(), first.failedRequests(), first.waits()));
      expect(2L, client.stats().waits());
    }
  }

  private static void heavyUseBuildsAReserveAndWastesLittle() throws Exception {
    try (Node node = new Node(Long.MAX_VALUE)) {
      Client client = new Client(List.of(node.url()));
      BitSet seen = new BitSet();
      for (long drawn = 1; drawn <= 50 * MILLION; drawn++) {
        drawNew(client, seen);
        if (node.issued > 4 * drawn + 4 || node.issued > drawn + 19 * MILLION) {
          throw new AssertionError(node.issued + " IDs were fetched for " + drawn);
        }
      }
      waitUntil(() -> node.issued > 60 * MILLION);
    }
  }

  private static void theReserveOutlastsAnExhaustedRefill() throws IOException {
    try (Node node = new Node(20 * MILLION)) {
      Client client = new Client(List.of(node.url()));
      BitSet seen = new BitSet();
      // A remainder that is less than a whole request comes one by one, so this stops short of it.
      while (node.issued <= node.limit - MILLION) {
        drawNew(client, seen);
      }
      for (long drawn = seen.cardinality(), fetched = node.issued; drawn < fetched; drawn++) {
        drawNew(client, seen);
      }
      expect(seen.length() - 1, seen.cardinality()); // None was dropped.
    }
  }

  private static void badKeysAreRefused() {
    for (String key : new String[] {null, "", "order-\ud800"}) {
      expectRefusal("key", () -> new FakeClient().serial("invoice", key));
    }
  }

  private static void badSeriesAndDatesAreRefused() {
    expectRefusal("series", () -> SerialOptions.NONE.withSeries(""));
    expectRefusal("series", () -> SerialOptions.NONE.withSeries(null));
    expectRefusal("date", () -> SerialOptions.NONE.withDate(LocalDate.MAX));
    expectRefusal("date", () -> SerialOptions.NONE.withDate(null));
  }

  private static void expectRefusal(String argument, Runnable call) {
    try {
      call.run();
      throw new AssertionError("a bad " + argument + " was taken");
    } catch (IllegalArgumentException refusal) {
      expect(true, refusal.getMessage().contains(argument));
    }
  }

  private static void drawNew(Client client, BitSet seen) {
    int id = Math.toIntExact(client.next("order"));
    expect(false, seen.get(id));
    seen.set(id);
  }

  private static ErrorCode failureOf(Runnable call) {
    try {
      call.run();
      return null;
    } catch (LeafdException failure) {
      return failure.errorCode();
    }
  }

  private static void waitUntil(BooleanSupplier condition) throws InterruptedException {
    for (int turn = 0; turn < 3000 && !condition.getAsBoolean(); turn++) {
      Thread.sleep(10);
    }
    expect(true, condition.getAsBoolean());
  }

  private static void expect(Object wanted, Object actual) {
    if (!Objects.equals(wanted, actual)) {
      throw new AssertionError("expected " + wanted + ", but got " + actual);
    }
  }
}
