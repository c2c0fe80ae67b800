package leafd.leaf;

import com.sankuai.inf.leaf.common.PropertyFactory;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import leafd.Client;

/** Makes clients from the properties leafd.urls, leafd.token and leafd.timeout. */
public final class Clients {
  private static Client shared;

  private Clients() { }

  /**
   * Returns the client behind Leaf's constructors. Each property comes from the system properties,
   * or else from a variable such as LEAFD_URLS, or else from leaf.properties on the class path.
   */
  public static synchronized Client shared() {
    if (shared == null) {
      shared = from(Clients::lookUp);
    }
    return shared;
  }

  static Client from(UnaryOperator<String> properties) {
    String urls = properties.apply("leafd.urls");
    if (urls == null || urls.isBlank()) {
      throw new IllegalStateException(
          "Set leafd.urls in leaf.properties, for example to http://a:8080,http://b:8080");
    }
    Client.Builder builder = Client.builder(List.of(urls.strip().split("\\s*,\\s*")));
    String timeout = properties.apply("leafd.timeout");
    if (timeout != null) {
      builder.timeout(parseTimeout(timeout));
    }
    return builder.token(properties.apply("leafd.token")).build();
  }

  private static String lookUp(String key) {
    String variable = key.replace('.', '_').toUpperCase(Locale.ROOT);
    String override = System.getProperty(key, System.getenv(variable));
    return override != null ? override : PropertyFactory.getProperties().getProperty(key);
  }

  private static Duration parseTimeout(String text) {
    try {
      return Duration.parse("PT" + text.strip());
    } catch (DateTimeParseException e) {
      throw new IllegalStateException(
          "leafd.timeout must be in seconds, such as 5s, not " + text, e);
    }
  }
}
