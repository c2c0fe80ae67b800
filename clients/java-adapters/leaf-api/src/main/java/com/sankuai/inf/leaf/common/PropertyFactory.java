package com.sankuai.inf.leaf.common;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Properties;

/** Reads leaf.properties from the class path, once. */
public final class PropertyFactory {
  private static Properties loaded;

  private PropertyFactory() { }

  /** Returns the file's properties, which are empty if there is no file. */
  public static synchronized Properties getProperties() {
    if (loaded == null) {
      loaded = read();
    }
    return loaded;
  }

  private static Properties read() {
    Properties properties = new Properties();
    try (InputStream file = PropertyFactory.class.getResourceAsStream("/leaf.properties")) {
      if (file != null) {
        properties.load(file);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot read leaf.properties", e);
    }
    return properties;
  }
}
