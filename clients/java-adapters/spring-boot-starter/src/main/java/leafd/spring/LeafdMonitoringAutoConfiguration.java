package leafd.spring;

import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.regex.Pattern;
import leafd.Client;
import org.springframework.boot.actuate.autoconfigure.health.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.actuate.endpoint.SanitizingFunction;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Shows the client to Actuator and Micrometer, if the application has them. */
@AutoConfiguration(after = LeafdAutoConfiguration.class)
@ConditionalOnBean(Client.class)
public class LeafdMonitoringAutoConfiguration {
  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ConditionalOnEnabledHealthIndicator.class)
  static class ForActuator {
    private static final Pattern TOKEN_KEY = Pattern.compile("(?i)leafd[._]token");

    @Bean
    @ConditionalOnEnabledHealthIndicator("leafd")
    @ConditionalOnMissingBean(name = "leafdHealthIndicator")
    HealthIndicator leafdHealthIndicator(Client client) {
      return new LeafdHealthIndicator(client);
    }

    /** Hides the token from the env and configprops endpoints, even where they show values. */
    @Bean
    SanitizingFunction leafdTokenSanitizer() {
      return data -> TOKEN_KEY.matcher(data.getKey()).matches() ? data.withSanitizedValue() : data;
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(MeterBinder.class)
  static class ForMicrometer {
    @Bean
    MeterBinder leafdMetrics(Client client) {
      return new LeafdMetrics(client);
    }
  }
}
