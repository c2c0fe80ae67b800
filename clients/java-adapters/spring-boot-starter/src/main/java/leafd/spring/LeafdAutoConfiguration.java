package leafd.spring;

import com.baomidou.mybatisplus.core.incrementer.IdentifierGenerator;
import com.sankuai.inf.leaf.plugin.annotation.EnableLeafServer;
import com.sankuai.inf.leaf.service.SegmentService;
import com.sankuai.inf.leaf.service.SnowflakeService;
import leafd.Client;
import leafd.hibernate.LeafdSettings;
import leafd.mybatisplus.LeafdIdentifierGenerator;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.orm.jpa.HibernatePropertiesCustomizer;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Makes the client, and hands it to the adapters that are on the class path. */
@AutoConfiguration(
    // With Spring Cloud, MyBatis-Plus makes a generator of its own unless there is one already.
    beforeName = "com.baomidou.mybatisplus.autoconfigure.IdentifierGeneratorAutoConfiguration")
@EnableConfigurationProperties(LeafdProperties.class)
public class LeafdAutoConfiguration {
  @Bean
  @ConditionalOnMissingBean
  Client leafdClient(LeafdProperties properties) {
    if (properties.urls().isEmpty()) {
      throw new IllegalStateException(
          "Set leafd.urls, for example to http://a:8080,http://b:8080."
              + " A test can define a leafd.FakeClient bean instead.");
    }
    return Client.builder(properties.urls())
        .token(properties.token())
        .timeout(properties.timeout())
        .build();
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = {"org.hibernate.Session", "leafd.hibernate.LeafdId"})
  static class ForHibernate {
    @Bean
    HibernatePropertiesCustomizer leafdHibernateProperties(Client client) {
      return properties -> properties.put(LeafdSettings.CLIENT, client);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass({IdentifierGenerator.class, LeafdIdentifierGenerator.class})
  static class ForMybatisPlus {
    @Bean
    @ConditionalOnMissingBean
    IdentifierGenerator leafdIdentifierGenerator(Client client) {
      return new LeafdIdentifierGenerator(client);
    }
  }

  // The condition names a class of the adapter's own, because Leaf itself has all the others.
  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "leafd.leaf.LeafBeans")
  @ConditionalOnMissingBean({SegmentService.class, SnowflakeService.class})
  @EnableLeafServer
  static class ForLeaf { }
}
