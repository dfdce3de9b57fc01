package allotter.yarn.scheduler;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.hadoop.ha.ServiceFailedException;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Priority;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The files mean what Hadoop makes of them, and one that goes missing opens nothing. */
@ExtendWith(StockOnRequest.class)
class FilesDifferentialTest {
  private static final String REFUSED = Cluster.REFUSED;
  private static final String ACL = "yarn.scheduler.capacity.root.a.acl_submit_applications";
  private static final String OPEN = "<property><name>" + ACL + "</name><value>*</value></property>";

  @TempDir
  Path folder;

  @Scheduler.OnAll
  void aFileThatIsMissingAtARefreshChangesNothing(Scheduler scheduler) throws Exception {
    try (var cluster = closed(scheduler).start()) {
      Files.delete(cluster.queueFile);
      cluster.refreshQueuesInVain();
      assertOnlyAnnGetsIn(cluster);
    }
  }

  @Scheduler.OnAll
  void aFileThatIsMissingAtAFailoverChangesNothing(Scheduler scheduler) throws Exception {
    try (var cluster = closed(scheduler).withManualFailover().start()) {
      Files.delete(cluster.queueFile);
      if (scheduler == Scheduler.CAPACITY) {
        assertThrows(ServiceFailedException.class, cluster::makeActive);
        return;
      }
      cluster.makeActive();
      assertOnlyAnnGetsIn(cluster);
      cluster.makeStandby();
      cluster.makeActive();
      // The FairScheduler that is made for the standby finds no file, and takes its defaults.
      assertEquals(scheduler.isStock() ? "root.a" : REFUSED, cluster.tryToSubmit("bob", "a"));
    }
  }

  @Scheduler.OnFair
  void aFairFileWithAnotherTopElementChangesNothing(Scheduler scheduler) throws Exception {
    try (var cluster = closed(scheduler).start()) {
      Files.writeString(cluster.queueFile, "<configuration>" + Files.readString(cluster.queueFile) + "</configuration>");
      cluster.refreshQueuesInVain();
      assertOnlyAnnGetsIn(cluster);
    }
  }

  @Scheduler.OnCapacity
  void theQueueFileCannotRaiseTheCapOnPriorities(Scheduler scheduler) throws Exception {
    Cluster files = new Cluster(folder, scheduler).writeTwoLeaves();
    Files.writeString(files.queueFile, Files.readString(files.queueFile).replace("</configuration>",
        "<property><name>yarn.cluster.max-application-priority</name><value>9</value></property></configuration>"));
    try (var cluster = files.start()) {
      cluster.refreshQueues();
      ApplicationId app = cluster.submit("ann", "a", it -> it.setPriority(Priority.newInstance(5)));
      assertEquals(0, cluster.report(app).getPriority().getPriority());
    }
  }

  @Scheduler.OnCapacity
  void thereIsNoStartWithoutACapacityFile(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler)) {
      assertThrows(RuntimeException.class, cluster::start);
    }
  }

  @Scheduler.OnCapacity
  void anAbsoluteIncludeIsReadAndNotItsFallback(Scheduler scheduler, @TempDir Path elsewhere) throws Exception {
    Path acls = Files.writeString(elsewhere.resolve("acls.xml"), Cluster.properties("", ACL + "=ann"));
    assertOnlyAnnGetsInWith(closed(scheduler), "<xi:include xmlns:xi='http://www.w3.org/2001/XInclude' href='" + acls
        + "'><xi:fallback>" + OPEN + "</xi:fallback></xi:include>");
  }

  @Scheduler.OnCapacity
  void aReferenceToTheEnvironmentIsResolved(Scheduler scheduler) throws Exception {
    assertEquals("ann", System.getenv("ALLOTTER_TEST_USERS"), "pom.xml sets it");
    assertOnlyAnnGetsInWith(closed(scheduler), OPEN.replace("*", "${env.ALLOTTER_TEST_USERS:-*}"));
  }

  @Scheduler.OnCapacity
  void theQueueFileCannotSwitchAclsOff(Scheduler scheduler) throws Exception {
    assertOnlyAnnGetsInWith(closed(scheduler), "<property><name>yarn.acl.enable</name><value>false</value></property>");
  }

  @Scheduler.OnCapacity
  void aFinalPropertyOfTheSiteStands(Scheduler scheduler) throws Exception {
    Files.writeString(folder.resolve("yarn-site.xml"),
        "<configuration>" + OPEN.replace("*</value>", "ann</value><final>true</final>") + "</configuration>");
    assertOnlyAnnGetsInWith(closed(scheduler), OPEN);
  }

  @Scheduler.OnCapacity
  void aReferenceToTheCoreSiteIsResolved(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeClosedLeaves("${team.users}").withAcls()) {
      assertOnlyAnnGetsIn(cluster.write("core-site.xml", "team.users=ann").start());
      cluster.refreshQueues();
      // The CapacityScheduler leaves core-site.xml out of a refresh.
      assertEquals(scheduler.isStock() ? REFUSED : "root.a", cluster.tryToSubmit("ann", "a"));
      assertEquals(REFUSED, cluster.tryToSubmit("bob", "a"));
    }
  }

  private Cluster closed(Scheduler scheduler) throws IOException {
    return new Cluster(folder, scheduler).writeClosedLeaves("ann").withAcls();
  }

  /** At the start and after a refresh, with this at the end of the queue file. */
  private static void assertOnlyAnnGetsInWith(Cluster cluster, String element) throws Exception {
    Files.writeString(cluster.queueFile,
        Files.readString(cluster.queueFile).replace("</configuration>", element + "</configuration>"));
    try (cluster) {
      assertOnlyAnnGetsIn(cluster.start());
      cluster.refreshQueues();
      assertOnlyAnnGetsIn(cluster);
    }
  }

  private static void assertOnlyAnnGetsIn(Cluster cluster) throws Exception {
    assertEquals(List.of("root.a", REFUSED, REFUSED),
        List.of(cluster.tryToSubmit("ann", "a"), cluster.tryToSubmit("bob", "a"), cluster.tryToSubmit("bob", "default")));
  }
}
