package leafd.spring;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import leafd.Client;

/** Publishes the client's own counters, so that drawing an ID costs nothing more. */
final class LeafdMetrics implements MeterBinder {
  private final Client client;

  LeafdMetrics(Client client) {
    this.client = client;
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    FunctionCounter.builder("leafd.client.requests", client, c -> c.stats().requests())
        .description("Requests sent to nodes")
        .register(registry);
    FunctionCounter.builder("leafd.client.failures", client, c -> c.stats().failedRequests())
        .description("Requests that failed, even if another node then answered")
        .register(registry);
    FunctionCounter.builder("leafd.client.waits", client, c -> c.stats().waits())
        .description("Calls that no buffer could serve, and which waited for a node")
        .register(registry);
  }
}
