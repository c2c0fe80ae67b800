package leafd;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Parses JSON, which the JDK cannot, into maps, lists, strings and longs. Any other value, such as
 * a fraction or {@code true}, becomes {@link #OTHER}. Bad text throws a {@link RuntimeException}.
 */
final class Json {
  static final Object OTHER = new Object();

  private static final int DEEPEST = 16;
  private static final Pattern SCALAR =
      Pattern.compile("(-?[0-9]{1,18})(?![0-9.eE])|-?[0-9][0-9.eE+-]*|true|false|null");

  private final String text;
  private int position;

  private Json(String text) {
    this.text = text.strip();
  }

  static Object parse(String text) {
    Json parser = new Json(text);
    Object value = parser.value(0);
    require(parser.position == parser.text.length());
    return value;
  }

  /** Reads an integer ID, which leafd writes as a string. */
  static long id(Object value) {
    long id = Long.parseLong((String) value);
    require(id >= 0);
    return id;
  }

  static void require(boolean holds) {
    if (!holds) {
      throw new IllegalArgumentException("the text is not what was expected");
    }
  }

  private Object value(int depth) {
    require(depth <= DEEPEST);
    if (skip('{')) {
      Map<String, Object> members = new HashMap<>();
      while (!skip('}')) {
        require((members.isEmpty() || skip(',')) && skip('"'));
        String name = restOfString();
        require(skip(':'));
        members.put(name, value(depth + 1));
      }
      return members;
    }
    if (skip('[')) {
      List<Object> items = new ArrayList<>();
      while (!skip(']')) {
        require(items.isEmpty() || skip(','));
        items.add(value(depth + 1));
      }
      return items;
    }
    if (skip('"')) {
      return restOfString();
    }
    Matcher scalar = SCALAR.matcher(text).region(position, text.length());
    require(scalar.lookingAt());
    position = scalar.end();
    return scalar.group(1) == null ? OTHER : Long.valueOf(scalar.group(1));
  }

  private String restOfString() {
    StringBuilder value = new StringBuilder();
    for (char next = text.charAt(position++); next != '"'; next = text.charAt(position++)) {
      if (next != '\\') {
        value.append(next);
      } else if (text.charAt(position++) == 'u') {
        value.append((char) Integer.parseInt(text, position, position + 4, 16));
        position += 4;
      } else {
        value.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(position - 1))));
      }
    }
    return value.toString();
  }

  /** Passes over white space, and then over the next character if it is the expected one. */
  private boolean skip(char expected) {
    while (Character.isWhitespace(text.charAt(position))) {
      position++;
    }
    boolean isNext = text.charAt(position) == expected;
    position += isNext ? 1 : 0;
    return isNext;
  }
}
