package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerUpdateType;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.UpdateContainerRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNodeReport;
import org.apache.hadoop.yarn.server.utils.BuilderUtils;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Containers that change their size or their kind. */
class UpdatesDifferentialTest {
  private static final String OPPORTUNISTIC = "yarn.resourcemanager.opportunistic-container-allocation.enabled=true";

  @TempDir
  Path folder;

  @Scheduler.OnCapacity
  void aContainerGrowsOnceThereIsRoomAndShrinksAtOnce(Scheduler scheduler) throws Exception {
    try (var cluster = dominant(scheduler).start()) {
      FakeNode node = cluster.addNode(gb(4));
      Master app = running(cluster, node, gb(1));
      Master other = running(cluster, node, gb(3));
      app.update(app.held.get(0), ContainerUpdateType.INCREASE_RESOURCE, gb(3), null).beat();
      node.awaitHeartbeats();
      assertEquals(List.of(), app.beat().updated);

      assertEquals(gb(1), other.update(other.held.get(0), ContainerUpdateType.DECREASE_RESOURCE, gb(1), null)
          .awaitUpdate().getResource());
      Container grown = app.awaitUpdate();
      assertEquals(List.of(gb(3), 1), List.of(grown.getResource(), grown.getVersion()));
      assertEquals(gb(3), BuilderUtils.newContainerTokenIdentifier(grown.getContainerToken()).getResource());
      awaitUse(cluster, node, 4, 2);

      node.finish(grown.getId(), 0);
      awaitUse(cluster, node, 1, 1);
      other.ask(1, gb(3)).awaitHeld(2);
    }
  }

  @Scheduler.OnCapacity
  void anIncreaseThatTheNodeNeverConfirmsIsTakenBack(Scheduler scheduler) throws Exception {
    try (var cluster = dominant(scheduler).set(YarnConfiguration.RM_CONTAINER_ALLOC_EXPIRY_INTERVAL_MS + "=2000").start()) {
      FakeNode node = cluster.addNode(gb(4));
      Master app = running(cluster, node, gb(1));
      assertEquals(gb(2), app.update(app.held.get(0), ContainerUpdateType.INCREASE_RESOURCE, gb(2), null)
          .awaitUpdate().getResource());
      assertEquals(gb(1), app.awaitUpdate().getResource());
      awaitUse(cluster, node, 1, 1);
    }
  }

  @Scheduler.OnCapacity
  void aDemotionMakesRoomAndAPromotionWaitsForIt(Scheduler scheduler) throws Exception {
    try (var cluster = dominant(scheduler).set(OPPORTUNISTIC).start()) {
      FakeNode node = cluster.addNode(gb(2));
      Master app = running(cluster, node, gb(2));
      Container demoted = app.update(app.held.get(0), ContainerUpdateType.DEMOTE_EXECUTION_TYPE, null,
          ExecutionType.OPPORTUNISTIC).awaitUpdate();
      assertEquals(ExecutionType.OPPORTUNISTIC, demoted.getExecutionType());
      awaitUse(cluster, node, 0, 0);

      Master other = running(cluster, node, gb(1));
      app.update(demoted, ContainerUpdateType.PROMOTE_EXECUTION_TYPE, null, ExecutionType.GUARANTEED).beat();
      node.awaitHeartbeats();
      assertEquals(List.of(), app.beat().updated);
      node.finish(other.held.get(0).getId(), 0);
      assertEquals(ExecutionType.GUARANTEED, app.awaitUpdate().getExecutionType());
      awaitUse(cluster, node, 2, 1);
      node.finish(demoted.getId(), 0);
      other.ask(1, gb(2));
      await(List.of(gb(2)), () -> other.beat().held.stream().map(Container::getResource).toList());
    }
  }

  @Test
  void whatWaitsEndsWithItsContainerAndARefusalHasItsCause() throws Exception {
    try (var cluster = Cluster.fair(folder, "<queueMaxAMShareDefault>-1</queueMaxAMShareDefault>").set(OPPORTUNISTIC).start()) {
      FakeNode node = cluster.addNode(gb(3));
      Master app = cluster.master(cluster.submit("ann", "a", Cluster.managed(gb(1))), 1).ask(1, gb(2)).awaitHeld(1);
      app.update(app.own, ContainerUpdateType.INCREASE_RESOURCE, gb(2), null).beat().beat();
      assertTrue(app.updateErrors.remove(0).contains("a master keeps its size"));

      Container demoted = app.update(app.held.get(0), ContainerUpdateType.DEMOTE_EXECUTION_TYPE, null,
          ExecutionType.OPPORTUNISTIC).awaitUpdate();
      Master other = running(cluster, node, gb(2));
      other.update(demoted, ContainerUpdateType.PROMOTE_EXECUTION_TYPE, null, ExecutionType.GUARANTEED).beat().beat();
      assertEquals(List.of("INVALID_CONTAINER_ID"), other.updateErrors);
      app.update(demoted, ContainerUpdateType.PROMOTE_EXECUTION_TYPE, null, ExecutionType.GUARANTEED).beat();
      node.finish(demoted.getId(), 0);
      app.awaitHeld(0);
      node.finish(other.held.get(0).getId(), 0);
      awaitUse(cluster, node, 1, 1);
    }
  }

  @Test
  void anUpdateThatIsNotWhatItsTypeSaysIsRefused() throws Exception {
    try (var cluster = Cluster.fair(folder, "").set(OPPORTUNISTIC).start()) {
      FakeNode node = cluster.addNode(gb(8));
      Master app = running(cluster, node, gb(2));
      ContainerId id = app.held.get(0).getId();
      var updates = new ContainerUpdates();
      updates.getIncreaseRequests().add(UpdateContainerRequest.newInstance(0, id, ContainerUpdateType.INCREASE_RESOURCE, gb(1),
          null));
      updates.getDecreaseRequests().add(UpdateContainerRequest.newInstance(0, id, ContainerUpdateType.DECREASE_RESOURCE, gb(3),
          null));
      updates.getDemotionRequests().add(UpdateContainerRequest.newInstance(0, id, ContainerUpdateType.PROMOTE_EXECUTION_TYPE,
          null, ExecutionType.OPPORTUNISTIC));
      cluster.context().getScheduler().allocate(id.getApplicationAttemptId(), List.of(), null, List.of(), null, null, updates);
      assertEquals(3, app.beat().updateErrors.stream().filter(it -> it.startsWith("That is no")).count());
      awaitUse(cluster, node, 2, 1);
    }
  }

  @Test
  void aGrowthEndsWithItsAttemptAndAPromotionWithItsNodesLabel() throws Exception {
    try (var cluster = dominant(Scheduler.ALLOTTER_CAPACITY).set(OPPORTUNISTIC, "yarn.node-labels.enabled=true").start()) {
      FakeNode node = cluster.addNode(gb(3));
      Master first = cluster.master(cluster.submit("ann", "a", Cluster.managed(gb(1))
          .andThen(it -> it.setKeepContainersAcrossApplicationAttempts(true))), 1);
      Container kept = first.ask(1, gb(2)).awaitHeld(1).held.get(0);
      node.run(kept.getId());
      node.awaitHeartbeats();
      first.update(kept, ContainerUpdateType.INCREASE_RESOURCE, gb(3), null).beat();
      node.finish(first.own.getId(), 1);
      Master second = cluster.master(first.app, 2);
      awaitUse(cluster, node, 3, 2);

      Container demoted = second.update(kept, ContainerUpdateType.DEMOTE_EXECUTION_TYPE, null, ExecutionType.OPPORTUNISTIC)
          .awaitUpdate();
      second.ask(1, gb(1)).awaitHeld(1)
          .update(demoted, ContainerUpdateType.PROMOTE_EXECUTION_TYPE, null, ExecutionType.GUARANTEED).beat();
      cluster.addLabels("x");
      cluster.label(node, "x");
      await(List.of("Its node has changed its label"), () -> second.beat().updateErrors);
    }
  }

  private Cluster dominant(Scheduler scheduler) throws IOException {
    return new Cluster(folder, scheduler).set(Cluster.NO_PORTS, Cluster.AUTOCORRECT + "=false")
        .writeCapacities("root.queues=a", "root.a.capacity=100", "maximum-am-resource-percent=1",
        "resource-calculator=" + DominantResourceCalculator.class.getName());
  }

  private static Master running(Cluster cluster, FakeNode node, Resource size) throws Exception {
    Master app = cluster.run("a").ask(1, size).awaitHeld(1);
    ContainerId id = app.held.get(0).getId();
    node.run(id);
    await(RMContainerState.RUNNING, () -> cluster.context().getScheduler().getRMContainer(id).getState());
    return app;
  }

  private static void awaitUse(Cluster cluster, FakeNode node, int gb, int containers) throws Exception {
    var report = (Callable<SchedulerNodeReport>) () -> cluster.context().getScheduler().getNodeReport(node.id);
    await(List.of(1024L * gb, 1024L * gb, containers), () -> List.of(cluster.statistics("a").getAllocatedMemoryMB(),
        report.call().getUsedResource().getMemorySize(), report.call().getNumContainers()));
  }
}
