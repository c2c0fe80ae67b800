package shop;

import static support.Checks.checkEqual;
import static support.Checks.checkFails;

import java.util.stream.Stream;
import leafd.ErrorCode;
import leafd.FakeClient;
import org.hibernate.SessionFactory;
import org.hibernate.stat.Statistics;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.boot.test.autoconfigure.orm.jpa.AutoConfigureDataJpa;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import support.Failover;

/** Checks Spring Data JPA against two nodes, and then against the fake. */
public final class Main {
  private Main() { }

  public static void main(String[] arguments) throws Exception {
    try (var shop =
        SpringApplication.run(
            Shop.class,
            "--spring.jpa.properties.hibernate.jdbc.batch_size=100",
            "--spring.jpa.properties.hibernate.generate_statistics=true")) {
      checkFailover(shop);
    }
    try (var slice = new AnnotationConfigApplicationContext(FakeClient.class, JpaSlice.class)) {
      checkFake(slice.getBean(Orders.class), slice.getBean(FakeClient.class));
    }
  }

  private static void checkFailover(ApplicationContext shop) throws Exception {
    Orders orders = shop.getBean(Orders.class);
    JdbcTemplate sql = shop.getBean(JdbcTemplate.class);
    Failover.run(
        "order",
        count -> orders.saveAll(Stream.generate(Order::new).limit(count).toList()),
        () -> sql.queryForList("SELECT id FROM orders", Long.class));

    Statistics statistics = shop.getBean(SessionFactory.class).getStatistics();
    checkEqual("a batch takes one statement", 100L, statistics.getPrepareStatementCount());
  }

  private static void checkFake(Orders orders, FakeClient fake) {
    Order order = orders.save(new Order());
    checkEqual("a slice draws from the fake", 1L, order.id);
    checkEqual("saving again keeps the ID", 1L, orders.save(order).id);

    fake.failWith(ErrorCode.STORE_UNAVAILABLE);
    checkFails("saving fails without an ID", "store_unavailable", () -> orders.save(new Order()));
    fake.recover();
    checkEqual("a failed save leaves no row", 1L, orders.count());
  }

  /** Loads what a DataJpaTest does. */
  @AutoConfigurationPackage
  @AutoConfigureDataJpa
  static final class JpaSlice { }
}
