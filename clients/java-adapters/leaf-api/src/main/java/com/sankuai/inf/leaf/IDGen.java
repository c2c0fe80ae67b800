package com.sankuai.inf.leaf;

import com.sankuai.inf.leaf.common.Result;

/** A source of IDs, which threads may share. */
public interface IDGen {
  /** Returns a new ID. Where Leaf returns a negative number as the ID, this throws. */
  Result get(String key);

  /** Returns true. Nothing needs preparing, because the client connects when it is first used. */
  boolean init();
}
