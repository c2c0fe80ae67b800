package leafd;

import java.net.http.HttpClient;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import javax.net.ssl.SSLContext;

/**
 * Draws IDs, codes and serials from leafd. Make one per program, and share it between threads. A
 * call that fails throws a {@link LeafdException}. In unit tests, use a {@link FakeClient}.
 */
public class Client {
  static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(10);

  final Counters counters = new Counters();
  final Service service;
  private final Duration timeout;
  private final Map<String, Tag> tags = new ConcurrentHashMap<>();
  private final Map<String, Codes> codes = new ConcurrentHashMap<>();

  /** Makes a client for nodes such as "http://10.0.0.1:8080". It connects when it is first used. */
  public Client(List<String> urls) {
    this(builder(urls)::connect, DEFAULT_TIMEOUT);
  }

  Client(Function<Counters, Service> connect, Duration timeout) {
    service = connect.apply(counters);
    this.timeout = timeout;
  }

  /** Starts to make a client that needs more settings than its nodes. */
  public static Builder builder(List<String> urls) {
    return new Builder(urls);
  }

  /** Returns the tag of that name. Drawing from it saves the lookup that {@link #next} makes. */
  public Tag tag(String name) {
    Tag known = tags.get(name);
    return known != null ? known : tags.computeIfAbsent(name, unused -> new Tag(this, name));
  }

  /** Returns a new segment ID of the tag. */
  public long next(String tag) {
    return tag(tag).next();
  }

  /** Returns {@code count} new IDs of the tag, which need not be consecutive. */
  public long[] take(String tag, int count) {
    return tag(tag).take(count);
  }

  /** Returns a new snowflake ID. Each takes a request, so that it holds the time of the call. */
  public long snowflake() {
    return service.snowflake(beginWait());
  }

  /** Returns a new code of the format with that name. Codes are buffered as segment IDs are. */
  public String code(String name) {
    Codes known = codes.get(name);
    return (known != null ? known : codes.computeIfAbsent(name, unused -> new Codes(this, name)))
        .next();
  }

  /** Returns the ID behind a code. A mistyped one fails with {@link ErrorCode#BAD_REQUEST}. */
  public long decode(String name, String text) {
    Objects.requireNonNull(name, "name");
    Objects.requireNonNull(text, "text");
    return service.decode(name, text, beginWait());
  }

  /**
   * Returns the next serial of a format that takes no key. A request that may have reached a node
   * is not sent again, so a call that fails may have used up a number.
   */
  public String serial(String name) {
    return serial(name, SerialOptions.NONE);
  }

  /** Returns the serial of the key, such as an order's ID. A key keeps its serial for good. */
  public String serial(String name, String key) {
    return serial(name, SerialOptions.NONE.withKey(key));
  }

  /**
   * Returns a serial for any mix of a key, a series and a date. Without a key, a request that may
   * have reached a node is not sent again.
   */
  public String serial(String name, SerialOptions options) {
    Objects.requireNonNull(name, "name");
    Objects.requireNonNull(options, "options");
    return service.serial(name, options, beginWait());
  }

  /** Throws unless some node is ready. It asks each once, for up to 2 seconds, and uses no ID. */
  public void checkReady() {
    service.checkReady();
  }

  /** Returns the client's totals so far. */
  public Stats stats() {
    return new Stats(counters);
  }

  /** Returns when a call that starts now must end, by {@link Nodes#now}. */
  final long deadline() {
    return Nodes.now() + timeout.toNanos();
  }

  /** Counts a call that no buffer can serve, and returns its deadline. */
  private long beginWait() {
    counters.waits.increment();
    return deadline();
  }

  /** A client's totals at one moment. They leave out {@link Client#checkReady}. */
  public static final class Stats {
    private final long failedRequests;
    private final long requests;
    private final long waits;

    private Stats(Counters counters) {
      failedRequests = counters.failedRequests.sum(); // First, so that it never exceeds the next.
      requests = counters.requests.sum();
      waits = counters.waits.sum();
    }

    /** Returns how many requests were sent to nodes. Each retry counts. */
    public long requests() {
      return requests;
    }

    /** Returns how many of those got an error or no reply, even if a retry then succeeded. */
    public long failedRequests() {
      return failedRequests;
    }

    /** Returns how many calls had to wait for a request, as all do that are not buffered. */
    public long waits() {
      return waits;
    }
  }

  /** Collects a client's optional settings. */
  public static final class Builder {
    private final List<String> urls;
    private final HttpClient.Builder http =
        HttpClient.newBuilder()
            .executor(Runnable::run) // Handing each reply to a worker would cost a third more CPU.
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY);
    private String token = "";
    private Duration timeout = DEFAULT_TIMEOUT;

    private Builder(List<String> urls) {
      this.urls = List.copyOf(urls);
    }

    /** Sets the token for nodes that ask for one. Null stands for none. */
    public Builder token(String token) {
      this.token = token == null ? "" : token.strip();
      return this;
    }

    /** Sets the longest time that one call may take, which is 10 seconds by default. */
    public Builder timeout(Duration timeout) {
      if (timeout.toNanos() <= 0) {
        throw new IllegalArgumentException("the timeout must be positive");
      }
      this.timeout = timeout;
      return this;
    }

    /** Sets how https:// nodes are checked, for example by a private certificate authority. */
    public Builder sslContext(SSLContext context) {
      http.sslContext(context);
      return this;
    }

    /** Makes the client. It throws {@link IllegalArgumentException} for a bad URL or token. */
    public Client build() {
      return new Client(this::connect, timeout);
    }

    private Service connect(Counters counters) {
      // A node that hangs must leave time for two more. Connecting gives up a little sooner,
      // because only its own timeout proves that nothing was sent.
      long patience = timeout.toNanos() / 3 + 1;
      http.connectTimeout(Duration.ofNanos(patience - patience / 10));
      return new Routes(new Nodes(urls, new Http(http.build(), token), patience, counters));
    }
  }
}
