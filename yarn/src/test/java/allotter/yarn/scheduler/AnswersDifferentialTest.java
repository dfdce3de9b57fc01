package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Path;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.ClusterMetricsInfo;
import org.junit.jupiter.api.io.TempDir;

/** The figures that apps and monitors read. */
class AnswersDifferentialTest {
  @TempDir
  Path folder;

  @Scheduler.OnCapacity
  void headroomIsTheSumOverTheLabelsThatAnAppHasAskedFor(Scheduler scheduler) throws Exception {
    try (var cluster = labelled(scheduler)) {
      Master app = cluster.run("a").ask(1, gb(1)).awaitHeld(1);
      await(3072L, () -> app.beat().last.getAvailableResources().getMemorySize());
      app.ask(1, ContainerRequest.newBuilder().capability(gb(1)).nodeLabelsExpression("x")).awaitHeld(2);
      await(6144L, () -> app.beat().last.getAvailableResources().getMemorySize());
    }
  }

  @Scheduler.OnAll
  void aQueueMayRaiseTheRootsLargestContainer(Scheduler scheduler) throws Exception {
    String largest = "<maxContainerAllocation>%d mb, 4 vcores</maxContainerAllocation>";
    var files = new Cluster(folder, scheduler).writeQueues("<queue name='root'>" + largest.formatted(2048)
        + "<queue name='a'>" + largest.formatted(4096) + "</queue><queue name='b'/></queue>",
        Cluster.twoLeaves("root.maximum-allocation-mb=2048", "root.a.maximum-allocation-mb=4096"));
    try (var cluster = files.start()) {
      cluster.addNode(gb(16));
      assertEquals(8192, cluster.context().getScheduler().getMaximumResourceCapability().getMemorySize());
      cluster.run("a").ask(1, gb(4)).awaitHeld(1);
      assertEquals(Cluster.REFUSED, cluster.tryToSubmit("ann", "b", Cluster.managed(gb(3))));
    }
  }

  @Scheduler.OnAll
  void anAppsPartOfItsQueueIsOfTheLeafAndNotOfItsParent(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).writeQueues("<queue name='p'><queue name='a'/></queue><queue name='b'/>",
        "root.queues=p,b", "root.p.capacity=50", "root.b.capacity=50", "root.p.queues=a", "root.p.a.capacity=100");
    try (var cluster = files.start()) {
      cluster.addNode(gb(16));
      cluster.run("b").ask(1, gb(1)).awaitHeld(1);
      Master app = cluster.run("root.p.a").ask(2, gb(1)).awaitHeld(2);
      await(25f, () -> cluster.report(app.app).getApplicationResourceUsageReport().getQueueUsagePercentage());
    }
  }

  @Scheduler.OnCapacity
  void anAppsPartOfItsQueueIsTakenOnItsMastersLabel(Scheduler scheduler) throws Exception {
    try (var cluster = labelled(scheduler)) {
      ApplicationId app = cluster.submit("ann", "a", Cluster.managed(gb(1)).andThen(it -> it.setNodeLabelExpression("x")));
      await(25f, () -> cluster.report(app).getApplicationResourceUsageReport().getQueueUsagePercentage());
    }
  }

  @Scheduler.OnAll
  void theClustersTotalDoesNotMoveWithItsUsage(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeTwoLeaves().start()) {
      cluster.addNode(Resource.newInstance(8700, 8));
      await(8700L, () -> totalMb(cluster));
      Master app = cluster.run("a");
      for (int held = 1; held <= 4; held++) {
        app.ask(1, gb(1)).awaitHeld(held);
        assertEquals(8700, totalMb(cluster));
      }
    }
  }

  @Scheduler.OnCapacity
  void theClustersTotalIsThatOfTheNodesWithNoLabel(Scheduler scheduler) throws Exception {
    try (var cluster = labelled(scheduler)) {
      cluster.run("a").ask(1, gb(1)).ask(1, ContainerRequest.newBuilder().capability(gb(1)).nodeLabelsExpression("x")).awaitHeld(2);
      await(4096L, () -> totalMb(cluster));
    }
  }

  /** 4 GB with no label, and 4 GB with the label {@code x}, which are all for {@code a}. */
  private Cluster labelled(Scheduler scheduler) throws Exception {
    var cluster = new Cluster(folder, scheduler).set("yarn.node-labels.enabled=true").writeCapacities("root.queues=a",
        "root.a.capacity=100", "root.accessible-node-labels.x.capacity=100", "root.a.accessible-node-labels.x.capacity=100").start();
    cluster.addLabels("x");
    cluster.addNode(gb(4));
    cluster.label(cluster.addNode(gb(4)), "x");
    return cluster;
  }

  private static long totalMb(Cluster cluster) {
    return new ClusterMetricsInfo(cluster.context().getScheduler()).getTotalMB();
  }
}
