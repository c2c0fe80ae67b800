package com.sankuai.inf.leaf.exception;

/** Exists for programs that catch or declare it. This library never throws it. */
public class InitException extends Exception {
  private static final long serialVersionUID = 1;

  public InitException(String message) {
    super(message);
  }
}
