package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.nio.file.Path;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** A node's room and its GPUs are never granted twice. */
@ExtendWith(StockOnRequest.class)
class RoomDifferentialTest {
  private static final String GPU = ResourceInformation.GPU_URI;
  private static final String MONITOR = "yarn.resourcemanager.monitor.capacity.preemption.";

  @TempDir
  Path folder;

  @Scheduler.OnAll
  void aFinishedAppsRoomWaitsForItsNode(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeTwoLeaves().start()) {
      FakeNode node = cluster.addNode(gb(2));
      Master first = fill(cluster, node, 2);
      Master next = cluster.run("b").ask(2, gb(1)).beat();
      cluster.client().killApplication(first.app);
      assertWaitsForTheNode(next, node, 2);
    }
  }

  @Scheduler.OnAll
  void aFailedMastersRoomWaitsForItsNode(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeTwoLeaves().start()) {
      FakeNode node = cluster.addNode(gb(1));
      ApplicationId app = cluster.submit("ann", "a", Cluster.managed(gb(1)));
      ContainerId master = cluster.master(app, 1).own.getId();
      launch(cluster, node, master);
      cluster.client().failApplicationAttempt(master.getApplicationAttemptId());
      var second = ApplicationAttemptId.newInstance(app, 2);
      await(second, () -> cluster.report(app).getCurrentApplicationAttemptId());
      node.awaitHeartbeats();
      assertNull(cluster.context().getRMApps().get(app).getRMAppAttempt(second).getMasterContainer());
      node.finish(master, ContainerExitStatus.KILLED_BY_RESOURCEMANAGER);
      assertEquals(node.id, cluster.master(app, 2).own.getNodeId());
    }
  }

  @Scheduler.OnAll
  void aPreemptedContainersRoomWaitsForItsNode(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).writeQueues("<queue name='a'/><queue name='b'/>"
        + "<defaultFairSharePreemptionTimeout>0</defaultFairSharePreemptionTimeout>"
        + "<defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>", Cluster.twoLeaves());
    files.set(scheduler.isCapacity()
        ? new String[] {"yarn.resourcemanager.scheduler.monitor.enable=true", MONITOR + "monitoring_interval=100",
            MONITOR + "max_wait_before_kill=100", MONITOR + "total_preemption_per_round=1", MONITOR + "natural_termination_factor=1"}
        : new String[] {"yarn.scheduler.fair.preemption=true", "yarn.scheduler.fair.waitTimeBeforeKill=100"});
    try (var cluster = files.start()) {
      FakeNode node = cluster.addNode(gb(4));
      Master first = fill(cluster, node, 4);
      Master starved = cluster.run("b").ask(2, gb(1)).beat();
      await(true, () -> first.beat().exits.size() >= 2);
      assertWaitsForTheNode(starved, node, 2);
      assertEquals(2, first.beat().exits.size());
    }
  }

  @Scheduler.OnCapacity
  void aNodeThatChangesItsLabelStillWaitsForItsStops(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).set("yarn.node-labels.enabled=true").writeCapacities(Cluster.twoLeaves(
        "root.accessible-node-labels.x.capacity=100", "root.b.accessible-node-labels.x.capacity=100"));
    try (var cluster = files.start()) {
      cluster.addLabels("x");
      FakeNode node = cluster.addNode(gb(2));
      ApplicationId killed = fill(cluster, node, 2).app;
      cluster.client().killApplication(killed);
      // That returns early for an unmanaged app. Until it is gone, the stock scheduler charges the new label for ever.
      var records = (AbstractYarnScheduler<?, ?>) cluster.context().getScheduler();
      await(false, () -> records.getSchedulerApplications().containsKey(killed));
      cluster.label(node, "x");
      assertWaitsForTheNode(cluster.run("b").ask(2, ContainerRequest.newBuilder().capability(gb(1)).nodeLabelsExpression("x")),
          node, 2);
    }
  }

  @Scheduler.OnAll
  void gpusAreCounted(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).set("yarn.resource-types=" + GPU).writeQueues("<queue name='a'/>",
        Cluster.twoLeaves("resource-calculator=" + DominantResourceCalculator.class.getName()));
    try (var cluster = files.start()) {
      FakeNode node = cluster.addNode(Resource.newInstance(8192, 8, Map.of(GPU, 2L)));
      Master app = cluster.run("a").ask(4, Resource.newInstance(1024, 1, Map.of(GPU, 1L))).awaitHeld(2);
      node.awaitHeartbeats();
      assertEquals(2, app.beat().held.size());
    }
  }

  @Scheduler.OnAll
  void aVolumeNeedsNoRoomOnANode(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).writeQueues("<queue name='a'/>",
        Cluster.twoLeaves("resource-calculator=" + DominantResourceCalculator.class.getName()));
    files.set("yarn.resource-types=volume," + GPU).set("yarn.resource-types.volume.tags=system:csi-volume");
    try (var cluster = files.start()) {
      cluster.addNode(Resource.newInstance(8192, 8, Map.of(GPU, 2L)));
      Master app = cluster.run("a").ask(1, Resource.newInstance(1024, 1, Map.of("volume", 5L, GPU, 1L))).awaitHeld(1);
      assertEquals(5, app.held.get(0).getResource().getResourceValue("volume"));
    }
  }

  @Scheduler.OnAll
  void aContainerHasAVcoreThatItDidNotAskFor(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeTwoLeaves().start()) {
      cluster.addNode(gb(2));
      assertEquals(gb(1), cluster.run("a").ask(1, Resource.newInstance(1024, 0)).awaitHeld(1).held.get(0).getResource());
    }
  }

  @Scheduler.OnCapacity
  void theDefaultCalculatorDoesNotStartWithGpus(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeTwoLeaves().set("yarn.resource-types=" + GPU)) {
      assertRefused("DefaultResourceCalculator", cluster::start);
    }
  }

  /** An app in {@code a}, whose containers run and will ignore the order to stop. */
  private static Master fill(Cluster cluster, FakeNode node, int count) throws Exception {
    Master app = cluster.run("a").ask(count, gb(1)).awaitHeld(count);
    for (Container container : app.held) {
      launch(cluster, node, container.getId());
    }
    return app;
  }

  private static void launch(Cluster cluster, FakeNode node, ContainerId container) throws Exception {
    node.isSlow = true;
    node.run(container);
    await(RMContainerState.RUNNING, () -> cluster.context().getScheduler().getRMContainer(container).getState());
  }

  private static void assertWaitsForTheNode(Master next, FakeNode node, int count) throws Exception {
    next.beat();
    node.awaitHeartbeats();
    assertEquals(0, next.beat().held.size());
    node.stopAsOrdered();
    next.awaitHeld(count);
  }
}
