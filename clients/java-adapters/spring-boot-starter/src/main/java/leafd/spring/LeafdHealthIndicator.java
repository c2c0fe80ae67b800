package leafd.spring;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import leafd.Client;
import leafd.LeafdException;
import org.springframework.boot.actuate.health.Health;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.actuate.health.Status;

/**
 * Says whether a node is ready. It never says DOWN, because an outage of leafd would then take all
 * instances of an application out of service at once, though they can still read, and still write
 * with the IDs that they hold. Actuator leaves DEGRADED out of the overall status by default.
 */
final class LeafdHealthIndicator implements HealthIndicator {
  private static final Status DEGRADED = new Status("DEGRADED");

  // A probe that times out counts as DOWN too, and Kubernetes gives one a second.
  private static final long PATIENCE_MS = 500;

  private final Client client;
  private CompletableFuture<Health> check; // Guarded by this.

  LeafdHealthIndicator(Client client) {
    this.client = client;
  }

  @Override
  public Health health() {
    Health late = degraded("no node was ready within " + PATIENCE_MS + " ms");
    return runningCheck().copy().completeOnTimeout(late, PATIENCE_MS, TimeUnit.MILLISECONDS).join();
  }

  /** Probes share a check, so that threads do not pile up while nodes hang. */
  private synchronized CompletableFuture<Health> runningCheck() {
    if (check == null || check.isDone()) {
      check = CompletableFuture.supplyAsync(this::askNodes, LeafdHealthIndicator::startDaemon);
    }
    return check;
  }

  private Health askNodes() {
    try {
      client.checkReady();
      return Health.up().build();
    } catch (LeafdException e) {
      return degraded(e.getMessage());
    }
  }

  private static Health degraded(String error) {
    return Health.status(DEGRADED).withDetail("error", error).build();
  }

  private static void startDaemon(Runnable task) {
    Thread thread = new Thread(task, "leafd-health");
    thread.setDaemon(true);
    thread.start();
  }
}
