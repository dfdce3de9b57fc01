package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceOption;
import org.apache.hadoop.yarn.api.records.ResourceUtilization;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.proto.YarnServiceProtos.SchedulerResourceTypes;
import org.apache.hadoop.yarn.server.api.protocolrecords.AddToClusterNodeLabelsRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.ReplaceLabelsOnNodeRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.UpdateNodeResourceRequest;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeDecommissioningEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeEventType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NodesTest {
  @TempDir
  Path folder;

  @Test
  void aNodeThatJoinsServesWhatWaitsAndOneThatLeavesLosesItsContainers() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      FakeNode first = cluster.addNode(gb(2));
      Master app = cluster.run("a").ask(5, gb(1)).awaitHeld(2);
      FakeNode second = cluster.addNode(gb(2));
      app.awaitHeld(4);
      first.leave();
      app.awaitHeld(2);
      assertEquals(2, app.on(second));
      assertEquals(List.of(ContainerExitStatus.ABORTED, ContainerExitStatus.ABORTED), List.copyOf(app.exits.values()));
      assertEquals(1, cluster.statistics("a").getPendingContainers());
    }
  }

  @Test
  void aContainerThatIsLostBeforeItsAppHearsOfItIsAskedForAgain() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      Master app = cluster.run("a").ask(1, gb(1)).beat();
      FakeNode lost = cluster.addNode(gb(1));
      await(1L, () -> cluster.statistics("a").getAllocatedContainers());
      lost.leave();
      await(1L, () -> cluster.statistics("a").getPendingContainers());
      FakeNode next = cluster.addNode(gb(1));
      assertEquals(1, app.awaitHeld(1).on(next));
    }
  }

  @Test
  void aNodeGrowsAndShrinksAndATimeoutEmptiesIt() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      FakeNode node = cluster.addNode(gb(2));
      Master app = cluster.run("a").ask(9, gb(1)).awaitHeld(2);
      resize(cluster, node, 4, -1);
      app.awaitHeld(4);

      resize(cluster, node, 3, -1);
      node.finish(app.held.get(0).getId(), 0);
      assertEquals(3, app.awaitHeld(3).beat().held.size());

      resize(cluster, node, 1, 0);
      app.awaitHeld(1);
      assertEquals(2, Collections.frequency(app.exits.values(), ContainerExitStatus.PREEMPTED));
    }
  }

  @Test
  void anOldTimeoutKillsNothingWhileAFinishedAppsContainersLinger() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      FakeNode node = cluster.addNode(gb(3));
      resize(cluster, node, 2, 0);
      node.isSlow = true;
      Master first = cluster.run("a").ask(1, gb(1)).awaitHeld(1);
      Master second = cluster.run("b").ask(2, gb(1)).awaitHeld(1);
      List.of(first, second).forEach(it -> node.run(it.held.get(0).getId()));
      node.awaitHeartbeats();
      cluster.client().killApplication(first.app);
      node.awaitHeartbeats();
      assertEquals(Map.of(), second.beat().exits);
      assertEquals(1, second.held.size());
      node.stopAsOrdered();
      assertEquals(Map.of(), second.awaitHeld(2).exits);
    }
  }

  @Test
  void underTheMemoryCalculatorVcoresNeitherOverfillANodeNorConcernAMaster() throws Exception {
    try (var cluster = Cluster.capacity(folder, "root.queues=a", "root.a.capacity=100").start()) {
      FakeNode node = cluster.addNode(gb(5));
      Master app = cluster.run("a").ask(4, Resource.newInstance(1024, 2)).awaitHeld(4);
      app.held.forEach(it -> node.run(it.getId()));
      resize(cluster, node, 4, 0);
      node.awaitHeartbeats();
      assertEquals(Map.of(), app.beat().exits);
      assertEquals(Set.of(SchedulerResourceTypes.MEMORY), app.registration.getSchedulerResourceTypes());
    }
  }

  @Test
  void aSilentNodeGetsNothingUntilItIsHeardAgain() throws Exception {
    try (var cluster = Cluster.fair(folder, "").set("yarn.scheduler.skip.node.multiplier=2").start()) {
      FakeNode node = cluster.addNode(gb(4));
      cluster.run("a").ask(1, gb(1)).awaitHeld(1);
      node.isSilent = true;
      var scheduler = (AllotterScheduler) cluster.context().getScheduler();
      await(false, () -> SchedulerUtils.isNodeHeartbeated(scheduler.getSchedulerNode(node.id), 500));
      scheduler.update();
      Master app = cluster.run("a").ask(1, gb(1)).beat();
      assertEquals(0, app.held.size());
      node.isSilent = false;
      app.awaitHeld(1);
    }
  }

  @Test
  void aDecommissioningNodeKeepsItsContainersAndGetsNoMoreUntilItIsBack() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      FakeNode node = cluster.addNode(gb(4));
      Master app = cluster.run("a").ask(2, gb(1)).awaitHeld(2);
      app.held.forEach(it -> node.run(it.getId()));
      await(1, () -> cluster.context().getRMNodes().get(node.id).getRunningApps().size());
      var events = cluster.context().getDispatcher().getEventHandler();
      events.handle(new RMNodeDecommissioningEvent(node.id, 600));
      await(gb(2), () -> cluster.context().getScheduler().getClusterResource());

      app.ask(2, gb(1)).beat();
      node.finish(app.held.get(0).getId(), 0);
      await(1, () -> app.beat().exits.size());
      assertEquals(1, app.beat().held.size());
      events.handle(new RMNodeEvent(node.id, RMNodeEventType.RECOMMISSION));
      app.awaitHeld(3);
    }
  }

  @Test
  void heartbeatsCarryUtilizationWithGpus() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      cluster.addNode(gb(4)).utilization = ResourceUtilization.newInstance(1000, 0, 1.5f, Map.of("yarn.io/gpu", 100f));
      cluster.addNode(gb(4)).utilization = ResourceUtilization.newInstance(24, 0, 0.5f, Map.of("yarn.io/gpu", 50f));
      cluster.addNode(gb(4)).utilization = ResourceUtilization.newInstance(0, 0, -1);
      await(List.of(1024L, 2f, 1.5f), () -> Stream.of("NodesUsedMB", "NodesUsedVCores", "NodesUsedGPUs")
          .map(name -> QueuesTest.metric("root", name)).toList());
    }
  }

  @Test
  void aLabelledNodeServesOnlyAsksForItsLabelAndKeepsItsContainers() throws Exception {
    var labelled = Cluster.capacity(folder, "root.queues=a", "root.a.capacity=100", "root.a.accessible-node-labels=x",
        "root.accessible-node-labels.x.capacity=100", "root.a.accessible-node-labels.x.capacity=100");
    try (var cluster = labelled.set("yarn.node-labels.enabled=true").start()) {
      cluster.admin().addToClusterNodeLabels(AddToClusterNodeLabelsRequest.newInstance(List.of(NodeLabel.newInstance("x"))));
      FakeNode node = cluster.addNode(gb(3));
      Master app = cluster.run("a").ask(1, gb(1)).awaitHeld(1);
      app.ask(3, ContainerRequest.newBuilder().capability(gb(1)).nodeLabelsExpression("x"));
      assertEquals(1, app.beat().held.size());

      cluster.admin().replaceLabelsOnNode(ReplaceLabelsOnNodeRequest.newInstance(Map.of(node.id, Set.of("x"))));
      assertEquals(3, app.awaitHeld(3).ask(1, gb(1)).beat().held.size());
      node.finish(app.held.get(0).getId(), 0);
      await(List.of(1, 3), () -> List.of(app.beat().exits.size(), app.held.size()));
      assertEquals(1, cluster.statistics("a").getPendingContainers());
      // These are the names of the PartitionQueueMetrics.
      Map.of("x.root.a", List.of(3, 0), "x.root", List.of(3, 0), "default.root.a", List.of(0, 1))
          .forEach((name, counts) -> assertEquals(counts,
              List.of(QueuesTest.metric(name, "AllocatedContainers"), QueuesTest.metric(name, "PendingContainers")), name));
    }
  }

  private static void resize(Cluster cluster, FakeNode node, int size, int timeout) throws Exception {
    cluster.admin().updateNodeResource(
        UpdateNodeResourceRequest.newInstance(Map.of(node.id, ResourceOption.newInstance(gb(size), timeout))));
    await(gb(size), () -> cluster.context().getScheduler().getClusterResource());
  }
}
