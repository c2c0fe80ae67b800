package leafd;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.util.Map;

/** Knows each scheme's route, and how to read its reply. */
final class Routes implements Service {
  private final Nodes nodes;

  Routes(Nodes nodes) {
    this.nodes = nodes;
  }

  @Override
  public Grant segmentIds(String tag, long count, long deadline) {
    String path = "/api/segment/get/" + encode(tag) + "?format=ranges&count=" + count;
    return nodes.ask(path, reply -> Grant.ofRanges(reply, count), deadline);
  }

  @Override
  public Grant codes(String name, long count, long deadline) {
    String path = "/api/code/get/" + encode(name) + "?format=json&count=" + count;
    return nodes.ask(path, reply -> Grant.ofTexts(reply, count), deadline);
  }

  @Override
  public long snowflake(long deadline) {
    String path = "/api/snowflake/get/id?format=json";
    return nodes.ask(path, reply -> Json.id(onlyText(reply)), deadline);
  }

  @Override
  public long decode(String name, String text, long deadline) {
    String path = "/api/code/decode/" + encode(name) + "?code=" + encode(text);
    return nodes.ask(path, reply -> Json.id(reply.get("id")), deadline);
  }

  @Override
  public String serial(String name, SerialOptions options, long deadline) {
    String path = "/api/serial/get/" + encode(name) + "?format=json"
        + optional("key", options.key)
        + optional("series", options.series)
        + optional("date", options.date);
    if (options.key != null) {
      return nodes.ask(path, Routes::onlyText, deadline);
    }
    String warning = "; the serial may have been issued, so the request was not sent again";
    return nodes.askAtMostOnce(path, Routes::onlyText, deadline, warning);
  }

  @Override
  public void checkReady() {
    nodes.probe("/readyz");
  }

  @Override
  public LeafdException lateness() {
    return nodes.failure();
  }

  private static String optional(String parameter, Object value) {
    return value == null ? "" : "&" + parameter + "=" + encode(value.toString());
  }

  private static String onlyText(Map<?, ?> reply) {
    return Grant.ofTexts(reply, 1).blocks.get(0).textAt(0);
  }

  private static String encode(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }
}
