package com.sankuai.inf.leaf.snowflake;

import com.sankuai.inf.leaf.IDGen;
import com.sankuai.inf.leaf.common.Result;
import com.sankuai.inf.leaf.common.Status;
import leafd.Client;
import leafd.leaf.Clients;

/**
 * Draws snowflake IDs from leafd, with one request each. Leaf's constructor that takes an epoch is
 * left out on purpose: the nodes choose the epoch, and ignoring another could repeat old IDs.
 */
public class SnowflakeIDGenImpl implements IDGen {
  private final Client client;

  /** Uses the {@linkplain Clients#shared shared client}, and never ZooKeeper. */
  public SnowflakeIDGenImpl(String ignoredAddress, int ignoredPort) {
    this(Clients.shared());
  }

  public SnowflakeIDGenImpl(Client client) {
    this.client = client;
  }

  @Override
  public Result get(String ignoredKey) {
    return new Result(client.snowflake(), Status.SUCCESS);
  }

  @Override
  public boolean init() {
    return true;
  }
}
