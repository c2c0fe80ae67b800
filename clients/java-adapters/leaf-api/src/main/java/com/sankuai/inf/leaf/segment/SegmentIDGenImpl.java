package com.sankuai.inf.leaf.segment;

import com.sankuai.inf.leaf.IDGen;
import com.sankuai.inf.leaf.common.Result;
import com.sankuai.inf.leaf.common.Status;
import com.sankuai.inf.leaf.segment.dao.IDAllocDao;
import leafd.Client;
import leafd.leaf.Clients;

/** Draws segment IDs from leafd. A key is the name of a tag. */
public class SegmentIDGenImpl implements IDGen {
  private final Client client;

  /** Uses the {@linkplain Clients#shared shared client}. */
  public SegmentIDGenImpl() {
    this(Clients.shared());
  }

  public SegmentIDGenImpl(Client client) {
    this.client = client;
  }

  @Override
  public Result get(String key) {
    return new Result(client.next(key), Status.SUCCESS);
  }

  @Override
  public boolean init() {
    return true;
  }

  /** Does nothing, because only nodes use the database. */
  public void setDao(IDAllocDao ignored) { }
}
