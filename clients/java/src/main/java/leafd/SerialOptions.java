package leafd;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.LocalDate;

/**
 * What a serial is for. It is immutable, so each method returns a changed copy, as in {@code
 * SerialOptions.NONE.withKey("order-81").withSeries("MH")}.
 */
public final class SerialOptions {
  /** Has no key, no series and no date. */
  public static final SerialOptions NONE = new SerialOptions(null, null, null);

  // Each is null if it was not given.
  final String key;
  final String series;
  final LocalDate date;

  private SerialOptions(String key, String series, LocalDate date) {
    this.key = key;
    this.series = series;
    this.date = date;
  }

  /** Sets the key, such as an order's ID. It keeps its serial for good, whatever the date. */
  public SerialOptions withKey(String key) {
    return new SerialOptions(checked("key", key), series, date);
  }

  /** Sets the series, such as a branch's. Each has its own numbers and keys. */
  public SerialOptions withSeries(String series) {
    return new SerialOptions(key, checked("series", series), date);
  }

  /** Sets the document's date, which picks the period. */
  public SerialOptions withDate(LocalDate date) {
    if (date == null || date.getYear() < 0 || date.getYear() > 9999) {
      throw new IllegalArgumentException("a serial's date must be a day of the years 0 to 9999");
    }
    return new SerialOptions(key, series, date);
  }

  private static String checked(String what, String text) {
    // Half of a surrogate pair would be sent as "?", and so two keys could share a serial.
    if (text == null || text.isEmpty() || !UTF_8.newEncoder().canEncode(text)) {
      throw new IllegalArgumentException(
          "a serial's " + what + " must be valid Unicode, and not empty");
    }
    return text;
  }
}
