package leafd.spring;

import java.time.Duration;
import java.util.List;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The client's settings.
 *
 * @param urls URLs of the nodes, such as http://10.0.0.1:8080, in the order in which to try them.
 * @param token Token for nodes that ask for one.
 * @param timeout Longest time that one call may take.
 */
@ConfigurationProperties("leafd")
public record LeafdProperties(
    @DefaultValue List<String> urls, String token, @DefaultValue("10s") Duration timeout) {
  /** Leaves out the token, and the URLs, in which someone may have put a password. */
  @Override
  public String toString() {
    return "LeafdProperties[" + urls.size() + " urls, timeout=" + timeout + "]";
  }
}
