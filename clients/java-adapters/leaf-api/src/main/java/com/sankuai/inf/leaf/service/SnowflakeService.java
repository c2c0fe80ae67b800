package com.sankuai.inf.leaf.service;

import com.sankuai.inf.leaf.IDGen;
import com.sankuai.inf.leaf.common.Result;
import com.sankuai.inf.leaf.exception.InitException;
import com.sankuai.inf.leaf.snowflake.SnowflakeIDGenImpl;
import leafd.Client;
import leafd.leaf.Clients;

/** Draws snowflake IDs from leafd. */
public class SnowflakeService {
  private final IDGen generator;

  /**
   * Uses the {@linkplain Clients#shared shared client}, and never ZooKeeper. It declares Leaf's
   * exception so that code which catches it compiles.
   */
  public SnowflakeService(String ignoredAddress, int ignoredPort) throws InitException {
    this(Clients.shared());
  }

  public SnowflakeService(Client client) {
    generator = new SnowflakeIDGenImpl(client);
  }

  /** Returns a new ID, or throws a {@link leafd.LeafdException}. */
  public Result getId(String ignoredKey) {
    return generator.get(ignoredKey);
  }
}
