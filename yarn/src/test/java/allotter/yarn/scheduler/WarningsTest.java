package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import java.nio.file.Path;
import java.util.List;
import org.apache.hadoop.yarn.api.records.NodeLabel;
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
  void fairQueuesWarnOfLabels() throws Exception {
    var file = Cluster.fair(folder, "<queueMaxAMShareDefault>-1</queueMaxAMShareDefault>");
    try (var warnings = new Warnings(); var cluster = file.set("yarn.node-labels.enabled=true").start()) {
      assertEquals(1, warnings.with("fair queues ignore labels").size());
      cluster.admin().addToClusterNodeLabels(AddToClusterNodeLabelsRequest.newInstance(List.of(NodeLabel.newInstance("x"))));
      FakeNode node = cluster.addNode(gb(4));
      cluster.label(node, "x");
      Master app = cluster.master(cluster.submit("ann", "a", Cluster.managed(gb(1))), 1).ask(1, gb(1)).awaitHeld(1);
      app.ask(1, ContainerRequest.newBuilder().capability(gb(1)).nodeLabelsExpression("x"));
      assertRefused("permission to access all labels", app::beat);
    }
  }
}
