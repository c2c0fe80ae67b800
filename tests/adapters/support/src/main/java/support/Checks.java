package support;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.function.BooleanSupplier;

/** Assertions that print what passed, and throw at the first failure. */
public final class Checks {
  private Checks() { }

  public static void check(String claim, boolean holds) {
    if (!holds) {
      throw new AssertionError(claim);
    }
    System.out.println("ok: " + claim);
  }

  public static void checkEqual(String claim, Object expected, Object actual) {
    boolean equal = Objects.equals(expected, actual);
    check(equal ? claim : claim + ": expected " + expected + ", but got " + actual, equal);
  }

  /** Checks that the action throws, with the text in some cause. */
  public static void checkFails(String claim, String text, Callable<?> action) {
    try {
      action.call();
    } catch (Exception e) {
      StringWriter trace = new StringWriter();
      e.printStackTrace(new PrintWriter(trace));
      boolean found = trace.toString().contains(text);
      check(found ? claim : claim + ": expected " + text + ", but got " + trace, found);
      return;
    }
    throw new AssertionError(claim + ": nothing was thrown");
  }

  public static void checkSoon(String claim, BooleanSupplier condition) throws Exception {
    Instant deadline = Instant.now().plus(Duration.ofSeconds(20));
    boolean holds = condition.getAsBoolean();
    while (!holds && Instant.now().isBefore(deadline)) {
      Thread.sleep(20);
      holds = condition.getAsBoolean();
    }
    check(claim, holds);
  }
}
