package shop;

import static support.Checks.check;
import static support.Checks.checkEqual;
import static support.Checks.checkFails;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import java.util.Map;
import java.util.logging.LogManager;
import leafd.FakeClient;
import leafd.hibernate.LeafdId;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;
import support.Node;

/** Checks Hibernate with no Spring on the class path. */
public final class Main {
  private Main() { }

  public static void main(String[] arguments) {
    LogManager.getLogManager().reset();
    String url = Node.named("guarded").url();
    Map<String, String> settings = Map.of("leafd.urls", url + " , " + url, "leafd.timeout", "5s");
    check("properties and the variable make a client", save(new Item(), settings).id > 0);
    checkFails("the URLs are required", "Set the Hibernate property leafd.urls",
        () -> open(Item.class, Map.of()));
    checkFails("a bad timeout is refused", "leafd.timeout must be in seconds",
        () -> open(Item.class, Map.of("leafd.urls", url, "leafd.timeout", "soon")));

    Map<String, FakeClient> fake = Map.of("leafd.client", new FakeClient());
    checkEqual("a getter of a long gets IDs from a given client", 1L, save(new Bean(), fake).id);
    checkFails("an Integer is refused at start", "Narrow.id needs a Long or long, not Integer",
        () -> open(Narrow.class, fake));
    checkEqual("other entities need no settings", 1L, save(new Unrelated(), Map.of()).id);
  }

  private static <T> T save(T entity, Map<String, ?> settings) {
    try (SessionFactory factory = open(entity.getClass(), settings)) {
      factory.inTransaction(session -> session.persist(entity));
    }
    return entity;
  }

  private static SessionFactory open(Class<?> entity, Map<String, ?> settings) {
    Configuration configuration =
        new Configuration()
            .addAnnotatedClass(entity)
            .setProperty("hibernate.connection.url", "jdbc:h2:mem:shop")
            .setProperty("hibernate.hbm2ddl.auto", "create");
    configuration.getProperties().putAll(settings);
    return configuration.buildSessionFactory();
  }

  @Entity(name = "item")
  static class Item {
    @Id @LeafdId("leaf-segment-test") Long id;
  }

  @Entity(name = "bean")
  static class Bean {
    private long id;

    @Id
    @LeafdId("bean")
    long getId() {
      return id;
    }

    void setId(long id) {
      this.id = id;
    }
  }

  @Entity(name = "narrow")
  static class Narrow {
    @Id @LeafdId("narrow") Integer id;
  }

  @Entity(name = "unrelated")
  static class Unrelated {
    @Id @GeneratedValue Long id;
  }
}
