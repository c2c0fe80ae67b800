package com.sankuai.inf.leaf.common;

/** An ID and its status. Programs return it as JSON, so it is a bean with Leaf's properties. */
public class Result {
  private long id;
  private Status status;

  public Result() { }

  public Result(long id, Status status) {
    this.id = id;
    this.status = status;
  }

  public long getId() {
    return id;
  }

  public Status getStatus() {
    return status;
  }

  public void setId(long value) {
    id = value;
  }

  public void setStatus(Status value) {
    status = value;
  }

  @Override
  public String toString() {
    return "Result{id=" + id + ", status=" + status + "}";
  }
}
