package com.sankuai.inf.leaf.segment.dao.impl;

import com.sankuai.inf.leaf.segment.dao.IDAllocDao;
import javax.sql.DataSource;

/** Exists for code that sets Leaf up. It never opens a connection. */
public class IDAllocDaoImpl implements IDAllocDao {
  public IDAllocDaoImpl(DataSource ignored) { }
}
