package shop;

import static support.Checks.check;
import static support.Checks.checkEqual;
import static support.Checks.checkFails;
import static support.Checks.checkSoon;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.sankuai.inf.leaf.plugin.annotation.EnableLeafServer;
import com.sankuai.inf.leaf.service.SegmentService;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import leafd.Client;
import leafd.ErrorCode;
import leafd.FakeClient;
import leafd.spring.LeafdProperties;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.actuate.context.properties.ConfigurationPropertiesReportEndpoint;
import org.springframework.boot.actuate.env.EnvironmentEndpoint;
import org.springframework.boot.actuate.health.HealthEndpoint;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import support.Node;

/** Checks the starter with Actuator, and with neither Hibernate nor MyBatis-Plus. */
public final class Main {
  private static final String TAG = "leaf-segment-test";
  private static final String TOKEN = System.getProperty("token");

  private Main() { }

  public static void main(String[] arguments) throws Exception {
    Node node = Node.named("guarded");
    try (var shop =
        SpringApplication.run(
            Shop.class,
            "--leafd.urls=" + node.url(),
            "--leafd.token=" + TOKEN,
            "--leafd.timeout=4s",
            "--spring.jmx.enabled=true",
            "--management.endpoints.jmx.exposure.include=health,env,configprops",
            "--management.endpoint.env.show-values=always",
            "--management.endpoint.configprops.show-values=always")) {
      check("Leaf's services are wired", shop.getBean(SegmentService.class).getId(TAG).getId() > 0);
      checkTokenIsHidden(shop);
      checkMetrics(shop);
      checkOutage(shop, node);
    }
    checkFake();
    checkFails("the URLs are required", "Set leafd.urls", () -> SpringApplication.run(Shop.class));
    checkMetadata();
  }

  private static void checkTokenIsHidden(ApplicationContext shop) throws Exception {
    List<Object> pages =
        List.of(
            shop.getBean(EnvironmentEndpoint.class).environment("leafd.*"),
            shop.getBean(ConfigurationPropertiesReportEndpoint.class)
                .configurationPropertiesWithPrefix("leafd"),
            shop.getBean(LeafdProperties.class).toString());
    for (Object page : pages) {
      String text = new ObjectMapper().findAndRegisterModules().writeValueAsString(page);
      check(page.getClass().getSimpleName() + " shows the timeout, but not the token",
          text.contains("timeout") && !text.contains(TOKEN));
    }
  }

  private static void checkMetrics(ApplicationContext shop) {
    checkEqual("no request has failed", 0.0, count(shop, "failures"));
    checkFails("a tag must exist", "unknown_tag", () -> shop.getBean(Client.class).next("missing"));
    checkEqual("failures are counted", 1.0, count(shop, "failures"));
    checkEqual("waits are counted", 2.0, count(shop, "waits"));
    check("requests are counted", count(shop, "requests") >= 2);
  }

  private static void checkOutage(ApplicationContext shop, Node node) throws Exception {
    HealthEndpoint health = shop.getBean(HealthEndpoint.class);
    checkSoon("leafd is UP", () -> leafdStatus(shop).equals("UP"));

    node.signal("STOP");
    try {
      checkSoon("a node that hangs makes it DEGRADED", () -> leafdStatus(shop).equals("DEGRADED"));
      checkEqual("the application stays UP", "UP", health.health().getStatus().getCode());
      HealthIndicator indicator = shop.getBean("leafdHealthIndicator", HealthIndicator.class);
      checkSoon("a probe does not wait for that node",
          () -> indicator.health().toString().contains("no node was ready within 500 ms"));
      Client client = shop.getBean(Client.class);
      Duration call = timeOf(() -> checkFails("a call fails", "unreachable", client::snowflake));
      check("it does so after leafd.timeout", call.toSeconds() >= 3 && call.toSeconds() < 9);
    } finally {
      node.signal("CONT");
    }
    checkSoon("leafd is UP again", () -> leafdStatus(shop).equals("UP"));
  }

  private static void checkFake() {
    try (var test = SpringApplication.run(TestShop.class, "--spring.jmx.enabled=true")) {
      FakeClient fake = (FakeClient) test.getBean(Client.class);
      test.getBean(SegmentService.class).getId("any");
      checkEqual("a fake needs no URLs, and serves Leaf's types", 2L, fake.next("any"));
      fake.failWith(ErrorCode.STORE_UNAVAILABLE);
      checkEqual("a fake that fails is DEGRADED", "DEGRADED", leafdStatus(test));
    }
  }

  private static void checkMetadata() throws Exception {
    Set<String> described = new TreeSet<>();
    var files =
        Main.class.getClassLoader().resources("META-INF/spring-configuration-metadata.json");
    var ours = files.filter(url -> url.getPath().contains("leafd-spring-boot-starter")).findAny();
    try (var file = ours.orElseThrow().openStream()) {
      for (var property : new ObjectMapper().readTree(file).get("properties")) {
        if (property.has("description")) {
          described.add(property.get("name").asText());
        }
      }
    }
    check("IDEs can describe each property",
        described.containsAll(Set.of("leafd.urls", "leafd.token", "leafd.timeout")));
  }

  private static double count(ApplicationContext shop, String name) {
    return shop.getBean(MeterRegistry.class).get("leafd.client." + name).functionCounter().count();
  }

  private static String leafdStatus(ApplicationContext shop) {
    return shop.getBean(HealthEndpoint.class).healthForPath("leafd").getStatus().getCode();
  }

  private static Duration timeOf(Runnable action) {
    long start = System.nanoTime();
    action.run();
    return Duration.ofNanos(System.nanoTime() - start);
  }

  @EnableAutoConfiguration
  static final class Shop { }

  /** Also asks for Leaf's services itself, which must not make them twice. */
  @EnableAutoConfiguration
  @EnableLeafServer
  static final class TestShop {
    @Bean
    FakeClient ids() {
      return new FakeClient();
    }
  }
}
