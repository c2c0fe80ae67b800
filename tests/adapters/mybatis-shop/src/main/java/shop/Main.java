package shop;

import static support.Checks.check;
import static support.Checks.checkEqual;
import static support.Checks.checkFails;

import com.baomidou.mybatisplus.annotation.TableName;
import com.baomidou.mybatisplus.core.MybatisConfiguration;
import com.baomidou.mybatisplus.core.metadata.TableInfoHelper;
import com.baomidou.mybatisplus.core.toolkit.IdWorker;
import java.util.stream.Stream;
import leafd.Client;
import leafd.FakeClient;
import leafd.mybatisplus.LeafdIdentifierGenerator;
import leafd.mybatisplus.LeafdTag;
import org.apache.ibatis.builder.MapperBuilderAssistant;
import org.springframework.boot.SpringApplication;
import org.springframework.jdbc.core.JdbcTemplate;
import support.Failover;

/** Checks MyBatis-Plus against two nodes, and then how the generator chooses tags. */
public final class Main {
  private Main() { }

  public static void main(String[] arguments) throws Exception {
    try (var shop =
        SpringApplication.run(Shop.class, "--mybatis-plus.global-config.banner=false")) {
      Orders orders = shop.getBean(Orders.class);
      JdbcTemplate sql = shop.getBean(JdbcTemplate.class);
      Failover.run(
          "orders",
          count -> orders.insert(Stream.generate(Order::new).limit(count).toList()),
          () -> sql.queryForList("SELECT id FROM orders", Long.class));

      Order imported = new Order();
      imported.id = -5L;
      orders.insert(imported);
      checkEqual("an ID that is set stays", -5L, imported.id);

      Client client = shop.getBean(Client.class);
      long waits = client.stats().waits();
      check("IdWorker gives snowflake IDs", IdWorker.getId() > 1L << 53);
      checkEqual("they come from leafd", waits + 1, client.stats().waits());
    }
    checkTags();
  }

  private static void checkTags() {
    FakeClient fake = new FakeClient();
    LeafdIdentifierGenerator generator = new LeafdIdentifierGenerator(fake);
    var assistant = new MapperBuilderAssistant(new MybatisConfiguration(), "");
    Stream.of(LineItem.class, Quoted.class, Tagged.class, Narrow.class)
        .forEach(type -> TableInfoHelper.initTableInfo(assistant, type));

    generator.nextId(new LineItem());
    checkEqual("the tag is the name that the table gets by default", 2L, fake.next("line_item"));
    generator.nextId(new Quoted());
    checkEqual("the tag has no quotes", 2L, fake.next("group"));
    generator.nextId(new Tagged());
    checkEqual("LeafdTag chooses another tag", 2L, fake.next("chosen"));
    checkFails("a narrow key is refused", "not Integer", () -> generator.nextId(new Narrow()));
  }

  static final class LineItem {
    Long id;
  }

  @TableName("`group`")
  static final class Quoted {
    String id;
  }

  @LeafdTag("chosen")
  static final class Tagged {
    Long id;
  }

  static final class Narrow {
    Integer id;
  }
}
