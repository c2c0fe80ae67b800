package support;

import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import java.nio.charset.StandardCharsets;

/** A daemon that run.sh started, and described in the system property of its name. */
public record Node(String url, String pid) {
  public static Node named(String name) {
    String[] parts = System.getProperty(name).split(" ");
    return new Node(parts[0], parts[1]);
  }

  /** Draws a segment ID without the client. */
  public long next(String tag) throws IOException {
    URI route = URI.create(url + "/api/segment/get/" + tag);
    try (InputStream reply = route.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
      return Long.parseLong(new String(reply.readAllBytes(), StandardCharsets.UTF_8));
    }
  }

  public void signal(String signal) throws IOException, InterruptedException {
    Process kill = new ProcessBuilder("bash", "-c", "kill -s \"$0\" \"$1\"", signal, pid).start();
    Checks.checkEqual("a node gets SIG" + signal, 0, kill.waitFor());
  }
}
