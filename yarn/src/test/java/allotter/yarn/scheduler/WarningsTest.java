package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.AddToClusterNodeLabelsRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshQueuesRequest;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The log names what takes no effect, and nothing else. */
class WarningsTest {
  @TempDir
  Path folder;

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aKeyThatTheResourceManagerActsOnDrawsNoWarning(boolean isCapacity) throws Exception {
    Cluster cluster = isCapacity
        ? Cluster.capacity(folder, "root.queues=a", "root.a.capacity=100").set(EngineProperties.USER_METRICS + "=true")
        : Cluster.fair(folder, "<queue name='a'/>");
    cluster.set("yarn.acl.enable=true", "yarn.node-labels.enabled=" + isCapacity, "yarn.scheduler.no-such-key=1",
        "yarn.resourcemanager.opportunistic-container-allocation.enabled=true",
        "yarn.resourcemanager.nm-container-queuing.sorting-nodes-interval-ms=500");
    try (var warnings = new Warnings(); cluster) {
      cluster.start().admin().refreshQueues(RefreshQueuesRequest.newInstance());
      assertEquals(2, warnings.with("no-such-key").size());
      assertEquals(List.of(), warnings.with("").stream()
          .filter(it -> !it.contains("no-such-key") && !it.contains("do not concern the scheduler")).toList());
      assertNotNull(QueueMetrics.getQueueMetrics().get("root.a").getUserMetrics("ann"));
    }
  }

  @Test
  void capacityQueuesWarnOfWhatTheyCannotDo() throws Exception {
    var file = Cluster.capacity(folder, "root.queues=a", "root.a.capacity=100", "root.a.accessible-node-labels=x,y",
        "root.accessible-node-labels.x.capacity=100", "root.a.accessible-node-labels.x.capacity=100",
        "root.accessible-node-labels.y.capacity=100", "root.a.accessible-node-labels.y.capacity=100");
    file.set("yarn.node-labels.enabled=true");
    try (var warnings = new Warnings(); var cluster = file.start()) {
      cluster.admin().addToClusterNodeLabels(AddToClusterNodeLabelsRequest.newInstance(
          List.of(NodeLabel.newInstance("x", false), NodeLabel.newInstance("y"), NodeLabel.newInstance("unnamed"))));
      for (String label : List.of("x", "x", "y", "unnamed")) {
        cluster.label(cluster.addNode(gb(1)), label);
      }
      await(1, () -> warnings.with("gets no containers: label \"unnamed\" is not declared").size());
      assertEquals(List.of("Label x is treated as exclusive: its idle nodes are not lent to other asks"),
          warnings.with("exclusive"));
      FakeNode plain = cluster.addNode(gb(1));
      assertEquals(1, cluster.run("a").ask(5, gb(1)).awaitHeld(1).on(plain));
      assertEquals(4, cluster.statistics("a").getPendingContainers());
    }
  }

  @Test
  void fairQueuesWarnOfLabelsAndAMasterOfItsPreferences() throws Exception {
    var file = Cluster.fair(folder, "<queueMaxAMShareDefault>-1</queueMaxAMShareDefault>");
    try (var warnings = new Warnings(); var cluster = file.set("yarn.node-labels.enabled=true").start()) {
      assertEquals(1, warnings.with("fair queues ignore labels").size());
      cluster.admin().addToClusterNodeLabels(AddToClusterNodeLabelsRequest.newInstance(List.of(NodeLabel.newInstance("x"))));
      FakeNode node = cluster.addNode(gb(4));
      cluster.label(node, "x");
      Master app = cluster.master(cluster.submit("ann", "a", Cluster.managed(gb(1))), 1).ask(1, gb(1)).awaitHeld(1);
      app.ask(1, ContainerRequest.newBuilder().capability(gb(1)).nodeLabelsExpression("x"));
      assertRefused("permission to access all labels", app::beat);

      assertEquals(List.of(), warnings.with("prefers"));
      List<ResourceRequest> places = Stream.of("/other-rack", ResourceRequest.ANY)
          .map(place -> ResourceRequest.newInstance(Priority.newInstance(0), place, gb(1), 1)).toList();
      ApplicationId picky = cluster.submit("ann", "a",
          Cluster.managed(gb(1)).andThen(it -> it.setAMContainerResourceRequests(places)));
      assertEquals(node.id, cluster.master(picky, 1).own.getNodeId());
      assertEquals(1, warnings.with("the master of " + picky + " prefers are ignored").size());
    }
  }
}
