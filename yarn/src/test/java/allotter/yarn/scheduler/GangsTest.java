package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.NODE;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.PlacementTargets.allocationTag;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.targetNotIn;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Containers that are granted together or not at all. */
class GangsTest {
  private static final Consumer<ApplicationSubmissionContext> AS_GANG = app -> app.setApplicationTags(Set.of("allotter.gang"));

  @TempDir
  Path folder;

  @ParameterizedTest
  @EnumSource(value = Scheduler.class, names = {"ALLOTTER_FAIR", "ALLOTTER_CAPACITY"})
  void anAppsTagMakesItsRequestsOneGang(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeTwoLeaves().start()) {
      FakeNode node = cluster.addNode(gb(4));
      Master app = cluster.master(cluster.submit("ann", "a", AS_GANG), 1).ask(3, gb(1)).ask(1, gb(2)).beat();
      node.awaitHeartbeats();
      assertEquals(List.of(0, 4L), List.of(app.beat().held.size(), cluster.statistics("a").getPendingContainers()));

      cluster.addNode(gb(2));
      await(4, () -> app.beat().last.getAllocatedContainers().size());
      assertEquals(0, app.beat().beat().last.getAllocatedContainers().size());

      // The engine replaces no member by itself.
      app.client.releaseAssignedContainer(app.held.get(0).getId());
      app.awaitHeld(3);
      node.awaitHeartbeats();
      assertEquals(3, app.beat().held.size());
      app.ask(1, gb(1)).awaitHeld(4);
    }
  }

  @Test
  void anAllocationTagNamesAGangWhoseMembersKeepTheirConstraints() throws Exception {
    try (var cluster = Cluster.fair(folder, "").set(ConstraintsDifferentialTest.HANDLER).start()) {
      List<FakeNode> nodes = new ArrayList<>(List.of(cluster.addNode(gb(8)), cluster.addNode(gb(8))));
      Master app = cluster.run("a").place(1, gb(1), null, "driver").awaitHeld(1);
      app.place(3, gb(1), targetNotIn(NODE, allocationTag("allotter.gang.ring")), "allotter.gang.ring").beat();
      nodes.get(0).awaitHeartbeats();
      assertEquals(1, app.beat().held.size());
      nodes.add(cluster.addNode(gb(8)));
      await(3, () -> app.beat().last.getAllocatedContainers().size());
      assertEquals(3, app.last.getAllocatedContainers().stream().map(Container::getNodeId).distinct().count());
    }
  }

  @Test
  void aGangOfManyRequestsShrinksWithThemAndIsPreemptedWhole() throws Exception {
    String queues = "<queue name='a'><weight>0</weight></queue><queue name='b'/><defaultFairSharePreemptionTimeout>0"
        + "</defaultFairSharePreemptionTimeout>";
    var preempting = Cluster.fair(folder, queues)
        .set("yarn.scheduler.fair.preemption=true", "yarn.scheduler.fair.waitTimeBeforeKill=0");
    try (var cluster = preempting.start()) {
      cluster.addNode(gb(70));
      Master app = cluster.master(cluster.submit("ann", "a", AS_GANG), 1);
      IntStream.range(0, 71).forEach(unused -> app.ask(1, gb(1)));
      assertEquals(0, app.beat().beat().held.size());
      app.withdraw(70).awaitHeld(70);

      cluster.run("b").ask(1, gb(1)).awaitHeld(1);
      app.awaitHeld(0);
      assertEquals(Set.of(ContainerExitStatus.PREEMPTED), Set.copyOf(app.exits.values()));
    }
  }

  @Test
  void aGangThatLosesANodeBeforeItsAppHearsOfItComesWholeLater() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      cluster.addNode(gb(1));
      Master app = cluster.master(cluster.submit("ann", "a", AS_GANG), 1).ask(2, gb(1)).beat();
      FakeNode lost = cluster.addNode(gb(1));
      await(2L, () -> cluster.statistics("a").getAllocatedContainers());
      lost.leave();
      await(2L, () -> cluster.statistics("a").getPendingContainers());
      assertEquals(0, app.beat().held.size());
      cluster.addNode(gb(1));
      await(2, () -> app.beat().last.getAllocatedContainers().size());
    }
  }

  @Test
  void aGangThatInsistsOnHostsIsRefused() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      cluster.addNode(gb(4));
      Master app = cluster.master(cluster.submit("ann", "a", AS_GANG), 1).beat();
      assertRefused("must relax locality", () ->
          app.send(ResourceRequest.newInstance(Priority.newInstance(1), ResourceRequest.ANY, gb(1), 1, false)));
    }
  }
}
