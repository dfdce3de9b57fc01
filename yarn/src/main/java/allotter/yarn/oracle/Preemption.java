package allotter.yarn.oracle;

import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;

/** A scheduler's preemption, run on our clock, and what its rules allow. */
interface Preemption {
  /** The time between two rounds, or 0 if it is off. */
  long intervalMs();

  /** Chooses victims, and kills those whose wait is over. */
  void round();

  /** Whether the scheduler's own rules let the one app take this container from the other. */
  boolean mayTake(SchedulerApplicationAttempt taker, RMContainer victim);

  /** Whether preemption is on, and the container's leaf or a parent of it holds more than its maximum while an ask waits. */
  boolean isAboveMaximum(RMContainer container);

  /** Whether the app is below what it could preempt for, in a type that the engine hands out ahead of the order. */
  boolean isOwedRoom(SchedulerApplicationAttempt app);
}
