package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.FileSystemBasedConfigurationProvider;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.protocolrecords.AddToClusterNodeLabelsRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RemoveFromClusterNodeLabelsRequest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Lent and new labels, a master's hosts, preemption within a leaf, workflows, and files on Hadoop's file systems. */
class FeaturesDifferentialTest {
  private static final String MONITOR = "yarn.resourcemanager.monitor.capacity.preemption.";
  private static final String[] PREEMPTING = {"yarn.resourcemanager.scheduler.monitor.enable=true", MONITOR
      + "monitoring_interval=100",
      MONITOR + "max_wait_before_kill=200", MONITOR + "natural_termination_factor=1", MONITOR + "total_preemption_per_round=1"};

  @TempDir
  Path folder;

  @Scheduler.OnCapacity
  void aLabelIsAddedWithoutARestartAndIsLentUntilItsOwnerAsks(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).writeTwoLeaves().write("yarn-site.xml", PREEMPTING)
        .set("yarn.node-labels.enabled=true");
    try (var cluster = files.start()) {
      cluster.addNode(gb(2));
      cluster.admin().addToClusterNodeLabels(
          AddToClusterNodeLabelsRequest.newInstance(List.of(NodeLabel.newInstance("x", false))));
      FakeNode lent = cluster.addNode(gb(4));
      cluster.label(lent, "x");
      cluster.writeCapacities(Cluster.twoLeaves("root.accessible-node-labels.x.capacity=100",
          "root.a.accessible-node-labels.x.capacity=0", "root.b.accessible-node-labels.x.capacity=100")).refreshQueues();

      Master borrower = cluster.run("a").ask(6, gb(1)).awaitHeld(6);
      assertEquals(4, borrower.on(lent));
      Master owner = cluster.run("b").ask(3, ContainerRequest.newBuilder().capability(gb(1)).nodeLabelsExpression("x"))
          .awaitHeld(3);
      assertEquals(List.of(3L, 1L), List.of(owner.on(lent), borrower.awaitHeld(3).on(lent)));
    }
  }

  @Scheduler.OnCapacity
  void aLabelIsRemovedWithoutARestart(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).set("yarn.node-labels.enabled=true").writeCapacities(Cluster.twoLeaves(
        "root.accessible-node-labels.x.capacity=100", "root.a.accessible-node-labels.x.capacity=100"));
    try (var cluster = files.start()) {
      cluster.addLabels("x");
      FakeNode node = cluster.addNode(gb(4));
      cluster.label(node, "x");
      cluster.writeTwoLeaves().refreshQueues();
      cluster.admin().removeFromClusterNodeLabels(RemoveFromClusterNodeLabelsRequest.newInstance(Set.of("x")));
      cluster.run("a").ask(4, gb(1)).awaitHeld(4);
    }
  }

  @Scheduler.OnAll
  void aMasterThatInsistsOnAHostWaitsForIt(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeTwoLeaves().set(Cluster.NO_PORTS)
        .start()) {
      FakeNode other = cluster.addNode(gb(16));
      ApplicationId app = submitNear(cluster, "127.0.0.2", false);
      other.awaitHeartbeats();
      assertEquals(0, cluster.statistics("a").getAllocatedContainers());
      assertEquals(cluster.addNode("127.0.0.2", gb(2)).id, cluster.master(app, 1).own.getNodeId());
    }
  }

  @Test
  void aMasterGoesToTheHostThatItPrefersIfThatHasRoom() throws Exception {
    try (var cluster = new Cluster(folder, Scheduler.ALLOTTER_FAIR)
        .writeTwoLeaves().set(Cluster.NO_PORTS).start()) {
      List<NodeId> nodes = List.of(cluster.addNode("127.0.0.2", gb(1)).id, cluster.addNode(gb(16)).id);
      for (NodeId expected : nodes) {
        assertEquals(expected, cluster.master(submitNear(cluster, "127.0.0.2", true), 1).own.getNodeId());
      }
    }
  }

  @Scheduler.OnCapacity
  void anUrgentAppPreemptsWithinItsLeaf(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler)
        .writeCapacities("root.queues=a", "root.a.capacity=100", "maximum-am-resource-percent=1", "user-limit-factor=9")
        .set(PREEMPTING).set("yarn.cluster.max-application-priority=5", MONITOR + "intra-queue-preemption.enabled=true",
        MONITOR + "intra-queue-preemption.preemption-order-policy=priority_first");
    try (var cluster = files.start()) {
      cluster.addNode(gb(10));
      assertFalse(cluster.client().getQueueInfo("a").getIntraQueuePreemptionDisabled());
      Master first = cluster.run("a").ask(10, gb(1)).awaitHeld(10);
      cluster.master(cluster.submit("ann", "a", it -> it.setPriority(Priority.newInstance(3))), 1).ask(2, gb(1)).awaitHeld(2);
      assertEquals(Set.of(ContainerExitStatus.PREEMPTED), Set.copyOf(first.awaitHeld(8).exits.values()));
    }
  }

  @Scheduler.OnCapacity
  void aWorkflowHasItsQueuesPriorityForIt(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).set("yarn.cluster.max-application-priority=5").writeCapacities(
        Cluster.twoLeaves("workflow-priority-mappings=nightly:root.a:4", "workflow-priority-mappings-override.enable=true"));
    try (var cluster = files.start()) {
      for (var expected : Map.of("a", 4, "b", 0).entrySet()) {
        ApplicationId app = cluster.submit("ann", expected.getKey(), it -> it.setApplicationTags(Set.of("workflowid:nightly")));
        assertEquals(expected.getValue(), cluster.report(app).getPriority().getPriority());
      }
    }
  }

  @Scheduler.OnAll
  void theQueueFileCanBeOnOneOfHadoopsFileSystems(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).writeTwoLeaves();
    Path elsewhere = Files.createDirectory(folder.resolve("elsewhere"));
    Files.move(files.queueFile, elsewhere.resolve(files.queueFile.getFileName()));
    // A mount of viewfs stands in for HDFS.
    files.set("fs.viewfs.impl.disable.cache=true");
    files.set("fs.viewfs.mounttable.queues.link./conf=" + elsewhere.toUri(),
        "yarn.scheduler.fair.allocation.file=viewfs://queues/conf/fair-scheduler.xml");
    if (scheduler.isCapacity()) {
      files.set(YarnConfiguration.RM_CONFIGURATION_PROVIDER_CLASS + "=" + FileSystemBasedConfigurationProvider.class.getName(),
          YarnConfiguration.FS_BASED_RM_CONF_STORE + "=viewfs://queues/conf");
    }
    try (var cluster = files.start()) {
      assertEquals(2, cluster.client().getRootQueueInfos().size());
    }
  }

  private static ApplicationId submitNear(Cluster cluster, String host, boolean relaxes) throws Exception {
    List<ResourceRequest> places = Stream.of(host, "/default-rack", ResourceRequest.ANY)
        .map(place -> ResourceRequest.newInstance(Priority.newInstance(0), place, gb(1), 1, relaxes || place.equals(host)))
        .toList();
    return cluster.submit("ann", "a", Cluster.managed(gb(1)).andThen(it -> it.setAMContainerResourceRequests(places)));
  }
}
