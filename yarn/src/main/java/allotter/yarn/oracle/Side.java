package allotter.yarn.oracle;

import allotter.yarn.rig.App;
import allotter.yarn.rig.Node;
import allotter.yarn.rig.Rig;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;

/** What differs between the two schedulers: their periodic work, their figures and their concessions. */
interface Side extends AutoCloseable {
  Rig rig();

  /** Brings demand and shares up to date. */
  void update();

  /** Lets nodes join or an app come or go, any of which may activate others. */
  void change(Runnable change, Question.Job arriving);

  /** Puts the queue file of this folder in force. */
  void reload(Path folder) throws IOException;

  /** Also runs the periodic check that removes created queues once they are empty. */
  void finish(App app);

  void heartbeat(Node node);

  /** The time between two rounds of preemption, or 0 if it is off. */
  long preemptionIntervalMs();

  /** One round of preemption: it chooses victims, and kills those whose wait is over. */
  void preempt();

  /** Whether the scheduler's own rules let the one app take this container from the other. */
  boolean mayTake(SchedulerApplicationAttempt taker, RMContainer victim);

  /** Whether preemption is on, and the container's leaf or a parent of it holds more than its maximum while an ask waits. */
  boolean isAboveMaximum(RMContainer container);

  /** Whether the app is below what it could preempt for, in a type that the engine hands out ahead of the order. */
  boolean isOwedRoom(SchedulerApplicationAttempt app);

  /** Offers the node to this app alone. */
  void offer(Node node, SchedulerApplicationAttempt app);

  boolean isActive(SchedulerApplicationAttempt app);

  /** Each queue's shares and limits, by path. */
  Map<String, Map<String, Long>> figures();

  @Override
  void close();
}
