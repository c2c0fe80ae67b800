package leafd.hibernate;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.hibernate.annotations.IdGeneratorType;

/**
 * Fills an {@code @Id} of type {@code Long} or {@code long} with a segment ID when its entity is
 * persisted. It takes the place of {@code @GeneratedValue}.
 */
@Documented
@IdGeneratorType(LeafdIdGenerator.class)
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.FIELD, ElementType.METHOD})
public @interface LeafdId {
  /** Names the tag that the IDs come from. */
  String value();
}
