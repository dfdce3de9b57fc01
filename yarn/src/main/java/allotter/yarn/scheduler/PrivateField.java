package allotter.yarn.scheduler;

import java.lang.reflect.Field;
import java.util.Objects;
import org.apache.commons.lang3.reflect.FieldUtils;

/** A field of one of Hadoop's classes that has no accessor. */
record PrivateField(Field field) {
  PrivateField(Class<?> type, String name) {
    this(Objects.requireNonNull(FieldUtils.getField(type, name, true), name));
  }

  Object get(Object owner) {
    try {
      return field.get(owner);
    } catch (IllegalAccessException error) {
      throw new IllegalStateException(error);
    }
  }

  void set(Object owner, Object value) {
    try {
      field.set(owner, value);
    } catch (IllegalAccessException error) {
      throw new IllegalStateException(error);
    }
  }
}
