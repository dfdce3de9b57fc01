package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.ExecutionTypeRequest;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AsksTest {
  @TempDir
  Path folder;

  @Test
  void aSizeIsRoundedAndAReleaseFreesRoomOnceTheNodeAgrees() throws Exception {
    try (var cluster = Cluster.fair(folder, "").set("yarn.scheduler.increment-allocation-mb=512").start()) {
      FakeNode node = cluster.addNode(gb(2));
      Master app = cluster.run("a").ask(2, Resource.newInstance(1100, 1)).awaitHeld(1);
      Container first = app.held.get(0);
      assertEquals(Resource.newInstance(1536, 1), first.getResource());

      node.isSlow = true;
      node.run(first.getId());
      await(true, () -> cluster.context().getScheduler().getRMContainer(first.getId()).getState() == RMContainerState.RUNNING);
      app.client.releaseAssignedContainer(first.getId());
      assertEquals(0, app.awaitHeld(0).beat().held.size());
      node.finish(first.getId(), 0);
      app.awaitHeld(1);
    }
  }

  @Test
  void aWithdrawnAskGetsNothing() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      Master app = cluster.run("a");
      var request = new ContainerRequest(gb(1), null, null, Priority.newInstance(7));
      app.client.addContainerRequest(request);
      app.beat();
      assertEquals(1024, cluster.statistics("a").getPendingMemoryMB());
      app.client.removeContainerRequest(request);
      app.beat();
      cluster.addNode(gb(4));
      assertEquals(gb(2), app.ask(1, gb(2)).awaitHeld(1).held.get(0).getResource());
      assertEquals(List.of(2048L, 0L),
          List.of(cluster.statistics("a").getAllocatedMemoryMB(), cluster.statistics("a").getPendingMemoryMB()));
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCountThatMissesAnUnheardGrantStandsUnlessAutocorrectIsOn(boolean corrects) throws Exception {
    Cluster cluster = Cluster.fair(folder, "");
    if (!corrects) {
      cluster.conf.unset(Cluster.AUTOCORRECT);
    }
    try (cluster) {
      cluster.start().addNode(gb(1));
      Master app = cluster.run("a").ask(3, gb(1)).awaitHeld(1);
      cluster.addNode(gb(1));
      await(2L, () -> cluster.statistics("a").getAllocatedContainers());
      // This call says that two are wanted, and its answer has one of them.
      assertEquals(2, app.beat().held.size());
      assertEquals(corrects ? 1 : 2, cluster.statistics("a").getPendingContainers());

      app.beat();
      cluster.addNode(gb(4));
      app.awaitHeld(3).beat();
      assertEquals(List.of(3L, 0L),
          List.of(cluster.statistics("a").getAllocatedContainers(), cluster.statistics("a").getPendingContainers()));
    }
  }

  @Test
  void aContainerThatIsNeverLaunchedExpiresAndItsRoomIsGrantedAgain() throws Exception {
    var hasty = Cluster.fair(folder, "").set("yarn.resourcemanager.rm.container-allocation.expiry-interval-ms=150");
    try (var cluster = hasty.start()) {
      cluster.addNode(gb(1));
      Master app = cluster.run("a").ask(1, gb(1)).ask(1, gb(1));
      await(2, () -> app.beat().exits.size());
      assertEquals(Set.of(ContainerExitStatus.ABORTED), Set.copyOf(app.exits.values()));
      assertEquals(SchedulerUtils.EXPIRED_CONTAINER, app.last.getCompletedContainersStatuses().get(0).getDiagnostics());
      await(List.of(0L, 0L),
          () -> List.of(cluster.statistics("a").getAllocatedContainers(), cluster.statistics("a").getPendingContainers()));
    }
  }

  @Test
  void aRequestWithNoPriorityIsRefusedAndHarmsNobody() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      cluster.addNode(gb(4));
      Master app = cluster.run("a").beat();
      assertRefused("has no priority", () -> app.send(ResourceRequest.newInstance(null, "/default-rack", gb(1), 1)));
      cluster.run("b").ask(2, gb(1)).awaitHeld(2);
      app.ask(2, gb(1)).awaitHeld(2);
    }
  }

  @Test
  void aBlacklistHoldsUntilItIsLiftedAndLeavesTheHeadroom() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      FakeNode barred = cluster.addNode(gb(4));
      FakeNode other = cluster.addNode(gb(2));
      Master app = cluster.run("a");
      app.client.updateBlacklist(List.of(barred.id.toString()), null);
      assertEquals(2048, app.beat().last.getAvailableResources().getMemorySize());
      assertEquals(2, app.ask(3, gb(1)).awaitHeld(2).on(other));

      app.client.updateBlacklist(List.of("/default-rack"), null);
      app.client.updateBlacklist(null, List.of(barred.id.toString()));
      assertEquals(2, app.beat().held.size());
      app.client.updateBlacklist(null, List.of("/default-rack"));
      assertEquals(1, app.awaitHeld(3).on(barred));
    }
  }

  @Test
  void eachHostGetsTheCountThatNamesIt() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      List<FakeNode> nodes = List.of(cluster.addNode(gb(16)), cluster.addNode(gb(8)), cluster.addNode(gb(4)));
      Master app = cluster.run("a");
      // Under one key, so that YARN's counts are all that tells them apart.
      for (int node : List.of(1, 2, 2)) {
        app.client.addContainerRequest(
            new ContainerRequest(gb(1), new String[] {nodes.get(node).id.toString()}, null, Priority.newInstance(1), false));
      }
      await(List.of(0, 1, 2), () -> {
        app.client.allocate(0);
        return nodes.stream().map(it -> cluster.context().getScheduler().getNodeReport(it.id).getNumContainers()).toList();
      });
      assertEquals(3L, QueuesTest.metric("root.a", "AggregateNodeLocalContainersAllocated"));
    }
  }

  @Test
  void aCustomResourceLimitsGrantsAndAnAskThatCanNeverBeMetIsRefused() throws Exception {
    Files.writeString(folder.resolve("resource-types.xml"), Cluster.properties("yarn.", "resource-types=yarn.io/gpu"));
    String file = "<queue name='b'><maxResources>memory-mb=8192, vcores=8, yarn.io/gpu=0</maxResources></queue>";
    try (var cluster = Cluster.fair(folder, file).start()) {
      cluster.addNode(gb(16));
      FakeNode withGpus = cluster.addNode(Resource.newInstance(8192, 8, Map.of("yarn.io/gpu", 2L)));
      Resource size = Resource.newInstance(1024, 1, Map.of("yarn.io/gpu", 1L));
      Master app = cluster.run("a").ask(3, size).awaitHeld(2);
      assertEquals(2, app.beat().on(withGpus));
      assertEquals(size, app.held.get(0).getResource());
      assertEquals(2L, QueuesTest.metric("root.a", "AllocatedResource.yarn.io/gpu"));

      Master barred = cluster.run("b").ask(1, gb(1)).ask(1, size);
      assertRefused("has a maximum of 0 in yarn.io/gpu", barred::beat);
      assertEquals(0, cluster.statistics("b").getPendingContainers() + cluster.statistics("b").getAllocatedContainers());
    }
  }

  @Test
  void headroomIsWhatTheShareOrTheUserLimitLeaves() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      cluster.addNode(gb(8));
      Master app = cluster.run("a").ask(1, gb(1)).awaitHeld(1);
      assertEquals(gb(7), app.last.getAvailableResources());
      cluster.run("b");
      assertEquals(3072, app.beat().last.getAvailableResources().getMemorySize());
    }
    var file = Cluster.capacity(folder, "root.queues=a,b", "root.a.capacity=25", "root.b.capacity=75",
        "root.a.user-limit-factor=2");
    try (var cluster = file.start()) {
      cluster.addNode(gb(16));
      Master app = cluster.run("a").ask(1, gb(1)).awaitHeld(1);
      assertEquals(3072, app.last.getAvailableResources().getMemorySize());
    }
  }

  @Test
  void theResourceManagersOwnAllocatorStillGrantsOpportunisticContainers() throws Exception {
    var opportunistic = Cluster.fair(folder, "").set(
        "yarn.resourcemanager.opportunistic-container-allocation.enabled=true",
        "yarn.resourcemanager.nm-container-queuing.sorting-nodes-interval-ms=50");
    try (var cluster = opportunistic.start()) {
      FakeNode node = cluster.addNode(gb(1));
      Master app = cluster.run("a").ask(1, gb(1)).awaitHeld(1);
      app.ask(1, ContainerRequest.newBuilder().capability(gb(1))
          .executionTypeRequest(ExecutionTypeRequest.newInstance(ExecutionType.OPPORTUNISTIC, true))).awaitHeld(2);
      assertEquals(ExecutionType.OPPORTUNISTIC, app.held.get(1).getExecutionType());
      node.finish(app.held.get(1).getId(), 0);
      app.awaitHeld(1);
      assertEquals(1024, cluster.statistics("a").getAllocatedMemoryMB());
    }
  }
}
