package shop;

import static support.Checks.check;
import static support.Checks.checkEqual;
import static support.Checks.checkFails;

import com.sankuai.inf.leaf.IDGen;
import com.sankuai.inf.leaf.common.PropertyFactory;
import com.sankuai.inf.leaf.common.Result;
import com.sankuai.inf.leaf.common.Status;
import com.sankuai.inf.leaf.common.ZeroIDGen;
import com.sankuai.inf.leaf.exception.InitException;
import com.sankuai.inf.leaf.service.SegmentService;
import com.sankuai.inf.leaf.service.SnowflakeService;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.Set;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ApplicationContext;

/** Checks a program on Spring Boot 2 that imports Leaf's types, and none of leafd's. */
public final class Main {
  private Main() { }

  public static void main(String[] arguments) throws InitException, SQLException {
    try (var shop = SpringApplication.run(Shop.class)) {
      checkSegments(shop);
      long first = shop.getBean(SnowflakeService.class).getId("any").getId();
      long second = new SnowflakeService("unused", 0).getId("any").getId();
      check("snowflake IDs rise", 1L << 53 < first && first < second);
    }
    checkFails("a scheme that is off throws", "off", () -> new ZeroIDGen().get("order"));
  }

  private static void checkSegments(ApplicationContext shop) throws InitException, SQLException {
    SegmentService injected = shop.getBean(SegmentService.class);
    IDGen generator = shop.getBean(IDGen.class);
    String url = PropertyFactory.getProperties().getProperty("leaf.segment.url");
    IDGen constructed = new SegmentService(url, "leaf", "unused").getIdGen();

    Result result = injected.getId("legacy");
    checkEqual("a result says that it succeeded", Status.SUCCESS, result.getStatus());
    checkEqual("it prints as Leaf's does", "Result{id=1, status=SUCCESS}", result.toString());

    Set<Long> ids = new HashSet<>();
    for (int i = 0; i < 100; i++) {
      ids.add(injected.getId("legacy").getId());
      ids.add(generator.get("legacy").getId());
      ids.add(constructed.get("legacy").getId());
    }
    checkEqual("the three ways give different IDs", 300, ids.size());
    checkFails("SegmentService throws", "unknown_tag", () -> injected.getId("missing"));
    checkFails("IDGen throws", "unknown_tag", () -> generator.get("missing"));
  }
}
