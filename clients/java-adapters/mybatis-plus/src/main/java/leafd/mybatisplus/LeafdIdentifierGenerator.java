package leafd.mybatisplus;

import com.baomidou.mybatisplus.core.incrementer.IdentifierGenerator;
import com.baomidou.mybatisplus.core.metadata.TableInfo;
import com.baomidou.mybatisplus.core.metadata.TableInfoHelper;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import leafd.Client;
import leafd.Tag;

/**
 * Gives segment IDs to entities whose key is {@code IdType.ASSIGN_ID}. The tag is the table's name,
 * unless the entity has a {@link LeafdTag}.
 */
public final class LeafdIdentifierGenerator implements IdentifierGenerator {
  // MyBatis-Plus silently cuts an ID down to any narrower type, which would repeat keys.
  private static final Set<Class<?>> KEY_TYPES =
      Set.of(Long.class, String.class, BigInteger.class, BigDecimal.class);

  private final Client client;
  private final Map<Class<?>, Tag> tags = new ConcurrentHashMap<>();

  public LeafdIdentifierGenerator(Client client) {
    this.client = Objects.requireNonNull(client, "client");
  }

  @Override
  public Long nextId(Object entity) {
    TableInfo table = entity == null ? null : TableInfoHelper.getTableInfo(entity.getClass());
    if (table == null) {
      // IdWorker.getId() ends here too. It names no table, and its callers expect a snowflake ID.
      return client.snowflake();
    }
    return tags.computeIfAbsent(table.getEntityType(), unused -> tagOf(table)).next();
  }

  private Tag tagOf(TableInfo table) {
    Class<?> entity = table.getEntityType();
    if (table.havePK() && !KEY_TYPES.contains(table.getKeyType())) {
      throw new IllegalArgumentException(
          "The key of " + entity.getName() + " must be a Long, String, BigInteger or BigDecimal to"
              + " hold leafd's IDs, not " + table.getKeyType().getSimpleName());
    }
    LeafdTag chosen = entity.getAnnotation(LeafdTag.class);
    return client.tag(chosen != null ? chosen.value() : withoutQuotes(table.getTableName()));
  }

  private static String withoutQuotes(String name) {
    return name.replaceAll("[`\"\\[\\]]", "");
  }
}
