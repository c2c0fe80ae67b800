import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.BufferedReader;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import leafd.Client;
import leafd.ErrorCode;
import leafd.FakeClient;
import leafd.LeafdException;
import leafd.SerialOptions;

/** Runs the Java client for the conformance suite. tests/clients/driver.h has the protocol. */
final class Driver {
  public static void main(String[] arguments) throws Throwable {
    Client client = arguments[0].equals("fake") ? new FakeClient() : connect(arguments);
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    PrintStream out = new PrintStream(System.out, true, UTF_8);
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      try {
        out.println(run(client, line.split(" ", 5)));
      } catch (LeafdException failure) {
        String code = failure.errorCode().name().toLowerCase(Locale.ROOT);
        out.println("error " + code + " " + failure.detail().replaceAll("\\R", " "));
      }
    }
  }

  private static Client connect(String[] arguments) throws Exception {
    Client.Builder builder =
        Client.builder(List.of(arguments[0].split(",")))
            .timeout(Duration.ofMillis(Long.parseLong(arguments[1])))
            .token(arguments[2]);
    if (!arguments[3].isEmpty()) {
      builder.sslContext(trusting(Path.of(arguments[3])));
    }
    return builder.build();
  }

  private static String run(Client client, String[] words) throws Throwable {
    return switch (words[0]) {
        case "next" -> ok(client.next(text(words[1])));
        case "take" -> ok(client.take(text(words[1]), Integer.parseInt(words[2])));
        case "draw" -> draw(client.tag(text(words[1])), words);
        case "snowflake" -> ok(client.snowflake());
        case "codes" -> "text " + codes(client, text(words[1]), words);
        case "decode" -> ok(client.decode(text(words[1]), text(words[2])));
        case "serial" -> "text " + serial(client, text(words[1]), words);
        case "serial-of" -> "text " + client.serial(text(words[1]), serialOptions(words));
        case "fail" -> fail((FakeClient) client, words[1]);
        default -> throw new IllegalArgumentException("there is no command " + words[0]);
    };
  }

  private static String text(String hex) {
    return new String(HexFormat.of().parseHex(hex), UTF_8);
  }

  private static String ok(long... ids) {
    return LongStream.of(ids).mapToObj(id -> " " + id).collect(joining("", "ok", ""));
  }

  private static String draw(LongSupplier tag, String[] words) throws Throwable {
    int threads = Integer.parseInt(words[2]);
    int each = Integer.parseInt(words[3]);
    ByteBuffer bytes = ByteBuffer.allocate(8 * threads * each).order(ByteOrder.LITTLE_ENDIAN);
    onThreads(threads, () -> LongStream.generate(tag).limit(each).toArray())
        .forEach(bytes.asLongBuffer()::put);
    Files.write(Path.of(words[4]), bytes.array());
    return ok();
  }

  private static String codes(Client client, String name, String[] words) throws Throwable {
    int each = Integer.parseInt(words[3]);
    Callable<String> draw =
        () -> Stream.generate(() -> client.code(name)).limit(each).collect(joining(" "));
    return String.join(" ", onThreads(Integer.parseInt(words[2]), draw));
  }

  private static String serial(Client client, String name, String[] words) {
    return words.length > 2 ? client.serial(name, text(words[2])) : client.serial(name);
  }

  private static SerialOptions serialOptions(String[] words) {
    SerialOptions options = SerialOptions.NONE;
    options = words[2].equals("-") ? options : options.withKey(text(words[2]));
    options = words[3].equals("-") ? options : options.withSeries(text(words[3]));
    return words[4].equals("-") ? options : options.withDate(LocalDate.parse(words[4]));
  }

  private static String fail(FakeClient fake, String code) {
    if (code.equals("none")) {
      fake.recover();
    } else {
      fake.failWith(ErrorCode.valueOf(code.toUpperCase(Locale.ROOT)));
    }
    return ok();
  }

  private static <T> List<T> onThreads(int threads, Callable<T> work) throws Throwable {
    List<FutureTask<T>> tasks = new ArrayList<>();
    for (int thread = 0; thread < threads; thread++) {
      tasks.add(new FutureTask<>(work));
      new Thread(tasks.get(thread)).start();
    }
    List<T> results = new ArrayList<>();
    for (FutureTask<T> task : tasks) {
      try {
        results.add(task.get());
      } catch (ExecutionException failed) {
        throw failed.getCause();
      }
    }
    return results;
  }

  private static SSLContext trusting(Path certificate) throws Exception {
    KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null);
    try (InputStream file = Files.newInputStream(certificate)) {
      CertificateFactory reader = CertificateFactory.getInstance("X.509");
      store.setCertificateEntry("node", reader.generateCertificate(file));
    }
    TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(store);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    return context;
  }
}
