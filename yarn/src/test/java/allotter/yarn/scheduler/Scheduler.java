package allotter.yarn.scheduler;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The four schedulers of the differential tests. Each such test runs with the same files, calls and
 * assertions on a stock scheduler and on ours, so what it expects is what YARN does.
 */
enum Scheduler {
  FAIR(FairScheduler.class),
  ALLOTTER_FAIR(AllotterFairScheduler.class),
  CAPACITY(CapacityScheduler.class),
  ALLOTTER_CAPACITY(AllotterCapacityScheduler.class);

  @Retention(RetentionPolicy.RUNTIME)
  @ParameterizedTest(name = "{0}")
  @EnumSource(Scheduler.class)
  @interface OnAll {}

  @Retention(RetentionPolicy.RUNTIME)
  @ParameterizedTest(name = "{0}")
  @EnumSource(value = Scheduler.class, names = {"FAIR", "ALLOTTER_FAIR"})
  @interface OnFair {}

  @Retention(RetentionPolicy.RUNTIME)
  @ParameterizedTest(name = "{0}")
  @EnumSource(value = Scheduler.class, names = {"CAPACITY", "ALLOTTER_CAPACITY"})
  @interface OnCapacity {}

  final Class<?> type;

  Scheduler(Class<?> type) {
    this.type = type;
  }

  boolean isCapacity() {
    return this == CAPACITY || this == ALLOTTER_CAPACITY;
  }

  boolean isStock() {
    return this == FAIR || this == CAPACITY;
  }

  Scheduler stock() {
    return isCapacity() ? CAPACITY : FAIR;
  }
}
