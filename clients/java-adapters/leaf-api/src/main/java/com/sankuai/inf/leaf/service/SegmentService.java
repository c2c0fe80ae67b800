package com.sankuai.inf.leaf.service;

import com.sankuai.inf.leaf.common.Result;
import com.sankuai.inf.leaf.exception.InitException;
import com.sankuai.inf.leaf.segment.SegmentIDGenImpl;
import java.sql.SQLException;
import leafd.Client;
import leafd.leaf.Clients;

/** Draws segment IDs from leafd. */
public class SegmentService {
  private final SegmentIDGenImpl generator;

  /**
   * Uses the {@linkplain Clients#shared shared client}, and never the database. It declares Leaf's
   * exceptions so that code which catches them compiles.
   */
  public SegmentService(String ignoredUrl, String ignoredUser, String ignoredPassword)
      throws SQLException, InitException {
    this(Clients.shared());
  }

  public SegmentService(Client client) {
    generator = new SegmentIDGenImpl(client);
  }

  /** Returns a new ID of the tag, or throws a {@link leafd.LeafdException}. */
  public Result getId(String tag) {
    return generator.get(tag);
  }

  public SegmentIDGenImpl getIdGen() {
    return generator;
  }
}
