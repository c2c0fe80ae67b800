package leafd;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.ByteArrayOutputStream;
import java.net.ConnectException;
import java.net.UnknownHostException;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import javax.net.ssl.SSLHandshakeException;

/** Sends one request to one node. It is thread-safe. */
final class Http {
  private static final int LARGEST_REPLY = 4 << 20;

  /** Says that no reply came. */
  @SuppressWarnings("serial") // It is never serialized.
  static final class NoReply extends Exception {
    final LeafdException failure;
    final boolean mayHaveArrived;

    NoReply(LeafdException failure, boolean mayHaveArrived) {
      this.failure = failure;
      this.mayHaveArrived = mayHaveArrived;
    }
  }

  private final HttpClient client;
  private final String token;

  Http(HttpClient client, String token) {
    if (!token.matches("[!-~]*")) {
      throw new IllegalArgumentException(
          "a token must consist of ASCII characters other than spaces");
    }
    this.client = client;
    this.token = token;
  }

  /** Waits for the whole reply, for at most {@code timeout} nanoseconds. */
  Reply send(String method, Address address, String path, long timeout)
      throws NoReply, InterruptedException {
    HttpRequest.Builder request =
        HttpRequest.newBuilder()
            .method(method, HttpRequest.BodyPublishers.noBody())
            .timeout(Duration.ofNanos(timeout));
    if (!token.isEmpty()) {
      request.header("Authorization", "Bearer " + token);
    }
    // This is not sendAsync, which hands over every reply on the common pool.
    Future<Reply> reply = Threads.POOL.submit(() -> exchange(request.uri(address.resolve(path))));
    try {
      return reply.get(timeout, NANOSECONDS); // The request's own timeout leaves out the body.
    } catch (ExecutionException failed) {
      Throwable cause = failed.getCause();
      throw new NoReply(unreachable(address, path, cause), !precedesSending(cause));
    } catch (TimeoutException late) {
      throw new NoReply(unreachable(address, path, "timed out"), true);
    } finally {
      reply.cancel(true);
    }
  }

  private Reply exchange(HttpRequest.Builder request) throws Exception {
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    Consumer<Optional<byte[]>> collect =
        part -> part.filter(bytes -> body.size() < LARGEST_REPLY).ifPresent(body::writeBytes);
    HttpResponse<Void> response =
        client.send(request.build(), HttpResponse.BodyHandlers.ofByteArrayConsumer(collect));
    String retryAfter = response.headers().firstValue("Retry-After").orElse("");
    return new Reply(response.statusCode(), retryAfter, body.toString(UTF_8));
  }

  /** The query is left out, because it may hold a code that is worth money. */
  private static LeafdException unreachable(Address address, String path, Object cause) {
    String route = path.replaceFirst("\\?.*", "");
    return new LeafdException(ErrorCode.UNREACHABLE, address + route + ": " + cause);
  }

  /** It looks at the causes too, because Java 11 wraps a failed handshake in an IOException. */
  private static boolean precedesSending(Throwable failure) {
    return failure instanceof UnknownHostException
        || failure instanceof ConnectException
        || failure instanceof HttpConnectTimeoutException
        || failure instanceof SSLHandshakeException
        || failure.getCause() != null && precedesSending(failure.getCause());
  }
}
