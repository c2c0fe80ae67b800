package leafd.hibernate;

import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Map;
import leafd.Client;
import org.hibernate.HibernateException;
import org.hibernate.boot.registry.StandardServiceInitiator;
import org.hibernate.boot.registry.StandardServiceRegistryBuilder;
import org.hibernate.service.spi.ServiceContributor;
import org.hibernate.service.spi.ServiceRegistryImplementor;

/**
 * Makes a client from Hibernate's properties. Hibernate finds this class by itself, and asks for
 * the client only if an entity has a {@link LeafdId}.
 */
public final class LeafdSettings implements ServiceContributor {
  /** The property that holds a {@link Client} object. The others are then ignored. */
  public static final String CLIENT = "leafd.client";

  /** The property that lists the nodes' URLs, with commas between them. */
  public static final String URLS = "leafd.urls";

  /** The variable that holds the token. It is no property, because Hibernate logs those. */
  public static final String TOKEN = "LEAFD_TOKEN";

  /** The property that limits the time of one call, such as "5s". */
  public static final String TIMEOUT = "leafd.timeout";

  @Override
  public void contribute(StandardServiceRegistryBuilder registry) {
    registry.addInitiator(new Initiator());
  }

  private static Client clientFrom(Map<String, Object> settings) {
    Object given = settings.get(CLIENT);
    if (given instanceof Client client) {
      return client;
    }
    if (given != null) {
      throw new HibernateException(CLIENT + " must be a leafd.Client object");
    }
    if (!(settings.get(URLS) instanceof String urls) || urls.isBlank()) {
      throw new HibernateException(
          "Set the Hibernate property " + URLS + ", for example to http://a:8080,http://b:8080");
    }
    Client.Builder builder = Client.builder(List.of(urls.strip().split("\\s*,\\s*")));
    builder.token(System.getenv(TOKEN));
    if (settings.get(TIMEOUT) != null) {
      builder.timeout(parseTimeout(settings.get(TIMEOUT).toString()));
    }
    return builder.build();
  }

  private static Duration parseTimeout(String text) {
    try {
      return Duration.parse("PT" + text.strip());
    } catch (DateTimeParseException e) {
      throw new HibernateException(TIMEOUT + " must be in seconds, such as 5s, not " + text, e);
    }
  }

  private static final class Initiator implements StandardServiceInitiator<ClientService> {
    @Override
    public Class<ClientService> getServiceInitiated() {
      return ClientService.class;
    }

    @Override
    public ClientService initiateService(
        Map<String, Object> settings, ServiceRegistryImplementor registry) {
      Client client = clientFrom(settings);
      return () -> client;
    }
  }
}
