package leafd.leaf;

import com.sankuai.inf.leaf.service.SegmentService;
import com.sankuai.inf.leaf.service.SnowflakeService;
import leafd.Client;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.PropertySource;
import org.springframework.core.env.Environment;

/** The beans of EnableLeafServer. It uses only what Spring 5 has, and nothing of Spring Boot. */
@PropertySource(value = "classpath:leaf.properties", ignoreResourceNotFound = true)
public final class LeafBeans {
  private final Client client;

  LeafBeans(ObjectProvider<Client> clientBean, Environment environment) {
    client = clientBean.getIfAvailable(() -> Clients.from(environment::getProperty));
  }

  @Bean
  SegmentService leafSegmentService() {
    return new SegmentService(client);
  }

  @Bean
  SnowflakeService leafSnowflakeService() {
    return new SnowflakeService(client);
  }
}
