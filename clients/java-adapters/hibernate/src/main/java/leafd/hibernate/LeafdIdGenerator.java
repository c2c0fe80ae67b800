package leafd.hibernate;

import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.util.EnumSet;
import leafd.Tag;
import org.hibernate.MappingException;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.generator.AnnotationBasedGenerator;
import org.hibernate.generator.BeforeExecutionGenerator;
import org.hibernate.generator.EventType;
import org.hibernate.generator.EventTypeSets;
import org.hibernate.generator.GeneratorCreationContext;

/** Implements {@link LeafdId}. An ID is known before its insert, so inserts can be batched. */
public final class LeafdIdGenerator
    implements BeforeExecutionGenerator, AnnotationBasedGenerator<LeafdId> {
  private static final long serialVersionUID = 1;

  // A copy of a buffer would repeat its IDs, so it is never serialized.
  private transient Tag tag;

  @Override
  public void initialize(LeafdId annotation, Member member, GeneratorCreationContext context) {
    String subject = "@LeafdId on " + member.getDeclaringClass().getName() + "." + member.getName();
    Class<?> type =
        member instanceof Field field ? field.getType() : ((Method) member).getReturnType();
    if (type != Long.class && type != long.class) {
      throw new MappingException(subject + " needs a Long or long, not " + type.getSimpleName());
    }
    if (annotation.value().isEmpty()) {
      throw new MappingException(subject + " needs the name of a tag");
    }
    ClientService service = context.getServiceRegistry().requireService(ClientService.class);
    tag = service.client().tag(annotation.value());
  }

  @Override
  public EnumSet<EventType> getEventTypes() {
    return EventTypeSets.INSERT_ONLY;
  }

  @Override
  public Object generate(
      SharedSessionContractImplementor session, Object entity, Object current, EventType event) {
    return tag.next();
  }
}
