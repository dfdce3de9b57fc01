package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;

/** Queue changes through {@code /ws/v1/cluster/scheduler-conf}. */
class MutationDifferentialTest {
  private static final String CONF = "/ws/v1/cluster/scheduler-conf";
  private static final String XML = "application/xml";
  private static final String ADD_C = change("add-queue", "root.c", 25);
  private static final String SOUND = "<sched-conf>" + ADD_C + change("update-queue", "root.b", 25) + "</sched-conf>";
  /** The capacities would add up to 125. */
  private static final String UNSOUND = "<sched-conf>" + ADD_C + "</sched-conf>";

  @TempDir
  Path folder;

  @Scheduler.OnCapacity
  void aChangeIsCheckedAppliedAndKeptOverARestart(Scheduler scheduler) throws Exception {
    try (var cluster = mutable(scheduler).start()) {
      assertEquals(400, cluster.call("POST", CONF + "/validate", XML, UNSOUND).statusCode());
      assertEquals(400, cluster.call("PUT", CONF, XML, UNSOUND).statusCode());
      assertEquals(200, cluster.call("POST", CONF + "/validate", XML, SOUND).statusCode());
      assertEquals(Cluster.REFUSED, cluster.tryToSubmit("ann", "c"));

      assertEquals(200, cluster.call("PUT", CONF, XML, SOUND).statusCode());
      assertEquals("root.c", cluster.tryToSubmit("ann", "c"));
      assertTrue(cluster.call("GET", CONF, XML, null).body().contains("root.c.capacity"));
      assertRefused("mutable", cluster::refreshQueues);

      String removal = "<sched-conf><remove-queue>root.c</remove-queue>" + change("update-queue", "root.b", 50) + "</sched-conf>";
      assertEquals(400, cluster.call("POST", CONF + "/validate", XML, removal).statusCode());
      cluster.restart();
      assertEquals("root.c", cluster.tryToSubmit("ann", "c"));
    }
  }

  @Scheduler.OnCapacity
  void onlyAnAdministratorChangesOrChecks(Scheduler scheduler) throws Exception {
    try (var cluster = mutable(scheduler).withAcls().start()) {
      String boss = "?user.name=" + System.getProperty("user.name");
      assertEquals(403, cluster.call("POST", CONF + "/validate?user.name=ann", XML, SOUND).statusCode());
      assertEquals(403, cluster.call("PUT", CONF + "?user.name=ann", XML, SOUND).statusCode());
      assertEquals(200, cluster.call("PUT", CONF + boss, XML, SOUND).statusCode());
    }
  }

  private Cluster mutable(Scheduler scheduler) throws IOException {
    return new Cluster(folder, scheduler).writeTwoLeaves().withWeb().set("yarn.scheduler.configuration.store.class=fs",
        "yarn.scheduler.configuration.fs.path=" + folder.resolve("store").toUri());
  }

  private static String change(String kind, String queue, int capacity) {
    return "<%s><queue-name>%s</queue-name><params><entry><key>capacity</key><value>%d</value></entry></params></%1$s>"
        .formatted(kind, queue, capacity);
  }
}
