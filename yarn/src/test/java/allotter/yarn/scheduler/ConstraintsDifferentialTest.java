package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.NODE;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.PlacementTargets.allocationTag;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.PlacementTargets.allocationTagWithNamespace;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.PlacementTargets.nodeAttribute;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.PlacementTargets.nodePartition;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.and;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.maxCardinality;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.or;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.targetIn;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.targetNodeAttribute;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.targetNotIn;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.NodeAttribute;
import org.apache.hadoop.yarn.api.records.NodeAttributeOpCode;
import org.apache.hadoop.yarn.api.records.NodeAttributeType;
import org.apache.hadoop.yarn.api.resource.PlacementConstraint;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code SchedulingRequest}s, their placement constraints and node attributes. */
class ConstraintsDifferentialTest {
  static final String HANDLER = YarnConfiguration.RM_PLACEMENT_CONSTRAINTS_HANDLER + "=scheduler";

  @TempDir
  Path folder;

  @Scheduler.OnCapacity
  void tagsKeepContainersApartOrTogether(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeTwoLeaves().set(HANDLER).start()) {
      List<FakeNode> nodes = List.of(cluster.addNode(gb(16)), cluster.addNode(gb(8)));
      Master app = cluster.run("a").place(3, gb(1), targetNotIn(NODE, allocationTag("db")), "db").awaitHeld(2);
      assertEquals(List.of(1L, 1L), nodes.stream().map(app::on).toList());
      assertEquals(Set.of("db"), app.held.get(0).getAllocationTags());
      app.place(5, gb(1), maxCardinality(NODE, 1, "web"), "web").awaitHeld(6);
      nodes.get(0).awaitHeartbeats();
      assertEquals(List.of(3L, 3L), nodes.stream().map(app.beat()::on).toList());
      assertEquals(2, cluster.statistics("a").getPendingContainers());

      // The third db goes where the first has ended.
      app.client.releaseAssignedContainer(app.held.get(0).getId());
      await(List.of(1, 6), () -> List.of(app.beat().exits.size(), app.held.size()));
    }
  }

  @Scheduler.OnCapacity
  void aLostNodesTagsAreForgotten(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeTwoLeaves().set(HANDLER).start()) {
      FakeNode node = cluster.addNode(gb(8));
      ContainerId id = cluster.run("a").place(1, gb(1), null, "db").awaitHeld(1).held.get(0).getId();
      node.run(id);
      var tags = cluster.context().getAllocationTagsManager();
      await(Map.of("db", 1L), () -> tags.getAllocationTagsWithCount(node.id));
      node.leave();
      await(null, () -> tags.getAllocationTagsWithCount(node.id));
    }
  }

  @Scheduler.OnCapacity
  void anotherAppsTagsCountOnlyInANamespaceThatHasThem(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeTwoLeaves().set(HANDLER).start()) {
      FakeNode first = cluster.addNode(gb(8));
      Master store = cluster.master(cluster.submit("ann", "a", it -> it.setApplicationTags(Set.of("shop"))), 1);
      store.place(1, gb(1), null, "db").awaitHeld(1);
      cluster.addNode(gb(64));
      Master app = cluster.run("b").place(1, gb(1), targetIn(NODE, allocationTag("db")));
      for (String namespace : List.of("all", "not-self", "app-id/" + store.app, "app-tag/shop", "app-tag/other")) {
        app.place(1, gb(1), targetIn(NODE, allocationTagWithNamespace(namespace, "db")));
      }
      app.awaitHeld(4);
      first.awaitHeartbeats();
      assertEquals(List.of(4L, 4), List.of(app.beat().on(first), app.held.size()));
    }
  }

  @Scheduler.OnCapacity
  void attributesSelectNodesAsTheyChange(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeTwoLeaves().set(HANDLER, Cluster.NO_PORTS).start()) {
      List<FakeNode> nodes = List.of(cluster.addNode(gb(4)), cluster.addNode("127.0.0.2", gb(2)),
          cluster.addNode("127.0.0.3", gb(64)));
      setAttribute(cluster, "127.0.0.1", "17");
      Master app = cluster.run("a").place(7, gb(1), or(java(NodeAttributeOpCode.EQ, "17"), java(NodeAttributeOpCode.EQ, "21")))
          .awaitHeld(4);
      setAttribute(cluster, "127.0.0.2", "21");
      app.awaitHeld(6).place(1, gb(1), and(java(NodeAttributeOpCode.NE, "17"), java(NodeAttributeOpCode.NE, "21"))).awaitHeld(7);
      assertEquals(List.of(4L, 2L, 1L), nodes.stream().map(app::on).toList());
    }
  }

  @Scheduler.OnCapacity
  void aPartitionInAConstraintIsALabel(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).set(HANDLER, "yarn.node-labels.enabled=true")
        .writeCapacities("root.queues=a",
        "root.a.capacity=100", "root.accessible-node-labels.x.capacity=100", "root.a.accessible-node-labels.x.capacity=100")
        .start()) {
      cluster.addLabels("x");
      cluster.addNode(gb(16));
      FakeNode labelled = cluster.addNode(gb(2));
      cluster.label(labelled, "x");
      assertEquals(2, cluster.run("a").place(2, gb(1), targetIn(NODE, nodePartition("x"))).awaitHeld(2).on(labelled));
    }
  }

  @Scheduler.OnCapacity
  void yarnsPlacementProcessorPlacesAndRejects(Scheduler scheduler) throws Exception {
    String handler = YarnConfiguration.RM_PLACEMENT_CONSTRAINTS_HANDLER + "=placement-processor";
    try (var cluster = new Cluster(folder, scheduler).writeTwoLeaves().set(handler).start()) {
      List<FakeNode> nodes = List.of(cluster.addNode(gb(16)), cluster.addNode(gb(8)));
      Master app = cluster.run("a").place(3, gb(1), targetNotIn(NODE, allocationTag("db")), "db");
      await(1, () -> app.beat().last.getRejectedSchedulingRequests().size());
      assertEquals(List.of(1L, 1L), nodes.stream().map(app.awaitHeld(2)::on).toList());
    }
  }

  @Scheduler.OnCapacity
  void tagsOutliveARestart(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeTwoLeaves().set(HANDLER).withRecovery().start()) {
      FakeNode node = cluster.addNode(gb(64));
      Master store = cluster.master(cluster.submit("ann", "a", Cluster.managed(gb(1))), 1);
      store.place(1, gb(1), null, "db").awaitHeld(1);
      cluster.restart();
      node.rejoin(cluster, gb(64), List.of(store.own, store.held.get(0)));
      await(2048L, () -> cluster.statistics("a").getAllocatedMemoryMB());
      FakeNode other = cluster.addNode(gb(2));
      Master app = cluster.run("b").place(2, gb(1), targetNotIn(NODE, allocationTagWithNamespace("all", "db"))).awaitHeld(2);
      assertEquals(2, app.on(other));
    }
  }

  @Test
  void fairQueuesTakeConstraintsAndRefuseWhatCannotHold() throws Exception {
    try (var cluster = Cluster.fair(folder, "").set(HANDLER).start()) {
      List<FakeNode> nodes = List.of(cluster.addNode(gb(16)), cluster.addNode(gb(2)));
      Master app = cluster.run("a").place(2, gb(1), targetNotIn(NODE, allocationTag("db")), "db").awaitHeld(2);
      assertEquals(List.of(1L, 1L), nodes.stream().map(app::on).toList());
      assertRefused("no node partitions", cluster.run("a").place(1, gb(1), targetIn(NODE, nodePartition("x")))::beat);
      assertRefused("scope is node or rack", cluster.run("a").place(1, gb(1), targetIn("zone", allocationTag("db")))::beat);
      assertRefused("one of several choices", cluster.run("a")
          .place(1, gb(1), or(targetIn(NODE, nodePartition("x")), java(NodeAttributeOpCode.EQ, "17")))::beat);
      assertEquals(0, cluster.statistics("root.a").getPendingContainers());
    }
  }

  private static PlacementConstraint.AbstractConstraint java(NodeAttributeOpCode test, String version) {
    return targetNodeAttribute(NODE, test, nodeAttribute("java", version));
  }

  private static void setAttribute(Cluster cluster, String host, String version) throws IOException {
    cluster.context().getNodeAttributesManager().replaceNodeAttributes(NodeAttribute.PREFIX_CENTRALIZED, Map.of(host,
        Set.of(NodeAttribute.newInstance(NodeAttribute.PREFIX_CENTRALIZED, "java", NodeAttributeType.STRING, version))));
  }
}
