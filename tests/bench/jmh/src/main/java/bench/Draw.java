package bench;

import com.zaxxer.hikari.HikariDataSource;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import leafd.Client;
import leafd.Tag;
import me.ahoo.cosid.jdbc.JdbcIdSegmentDistributor;
import me.ahoo.cosid.jdbc.JdbcIdSegmentInitializer;
import me.ahoo.cosid.segment.SegmentChainId;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * Draws one ID from a generator that all threads share. Both sides have a step of 1000, and
 * otherwise their defaults. scripts/bench.sh starts the servers, and names them in the environment.
 */
public class Draw {
  /** The Java client, on a node that has the tag "jmh". */
  @State(Scope.Benchmark)
  public static class Leafd {
    Tag ids;

    /** Makes the client, and draws once so that it has connected, as the other side has. */
    @Setup
    public void connect() {
      ids = new Client(List.of(System.getenv("BENCH_NODE"))).tag("jmh");
      ids.next();
    }
  }

  /** CosId's fastest segment generator, on the node's database. */
  @State(Scope.Benchmark)
  public static class CosId {
    private static final int STEP = 1000;

    final HikariDataSource database = new HikariDataSource();
    SegmentChainId ids;

    /** Makes the generator, and its table and row if they are missing. */
    @Setup
    public void connect() throws Exception {
      database.setJdbcUrl(System.getenv("BENCH_JDBC_URL"));
      database.setPassword(Files.readString(Path.of(System.getenv("BENCH_PASSWORD_FILE"))).strip());
      JdbcIdSegmentInitializer initializer = new JdbcIdSegmentInitializer(database);
      initializer.initCosIdTable();
      initializer.tryInitIdSegment("bench.jmh", 0);
      ids = new SegmentChainId(new JdbcIdSegmentDistributor("bench", "jmh", STEP, database));
    }

    /** Stops the prefetching, and then the connections. */
    @TearDown
    public void close() {
      ids.close();
      database.close();
    }
  }

  @Benchmark
  public long leafd(Leafd side) {
    return side.ids.next();
  }

  @Benchmark
  public long cosid(CosId side) {
    return side.ids.generate();
  }
}
