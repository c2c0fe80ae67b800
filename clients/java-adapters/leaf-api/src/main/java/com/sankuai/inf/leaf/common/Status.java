package com.sankuai.inf.leaf.common;

/** How a call ended. Failures throw here, so EXCEPTION exists only for code that tests for it. */
public enum Status {
  SUCCESS,
  EXCEPTION
}
