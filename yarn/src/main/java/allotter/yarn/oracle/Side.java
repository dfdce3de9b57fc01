package allotter.yarn.oracle;

import allotter.yarn.rig.App;
import allotter.yarn.rig.Node;
import allotter.yarn.rig.Rig;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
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

  Preemption preemption();

  /** Offers the node to this app alone. */
  void offer(Node node, SchedulerApplicationAttempt app);

  boolean isActive(SchedulerApplicationAttempt app);

  /** Each queue's shares and limits, by path. */
  Map<String, Map<String, Long>> figures();

  @Override
  void close();
}
