package allotter.yarn.scheduler.web;

import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.ResourceInfo;

/** Fills one of Hadoop's reply classes, whose constructors take only a stock scheduler. Hadoop then writes it out. */
record Reply<T>(T info) {
  Reply<T> set(String field, Object value) {
    try {
      FieldUtils.writeField(info, field, value instanceof Resource amounts ? new ResourceInfo(amounts) : value, true);
      return this;
    } catch (IllegalAccessException error) {
      throw new IllegalStateException(field + " cannot be written", error);
    }
  }

  /** For a class whose constructor is not public. */
  static <T> Reply<T> of(Class<T> type) {
    try {
      var constructor = type.getDeclaredConstructor();
      constructor.setAccessible(true);
      return new Reply<>(constructor.newInstance());
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException(type + " cannot be made", error);
    }
  }
}
