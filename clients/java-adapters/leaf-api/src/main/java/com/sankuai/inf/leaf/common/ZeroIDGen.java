package com.sankuai.inf.leaf.common;

import com.sankuai.inf.leaf.IDGen;

/** Stands in for a scheme that is off. Leaf's gives every caller the ID 0, but this one throws. */
public class ZeroIDGen implements IDGen {
  @Override
  public Result get(String key) {
    throw new IllegalStateException("The program has turned this kind of ID off");
  }

  @Override
  public boolean init() {
    return true;
  }
}
