package com.sankuai.inf.leaf.segment.dao;

/** Exists for code that sets Leaf up. It has no methods, because only nodes use the database. */
public interface IDAllocDao { }
