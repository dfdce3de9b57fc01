package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.ha.ServiceFailedException;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ReservationId;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RemoveFromClusterNodeLabelsRequest;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueInvalidException;
import org.junit.jupiter.api.io.TempDir;

/** A restart or a failover keeps every app that YARN keeps. */
class RecoveryDifferentialTest {
  private static final String[] WITH_X = Cluster.twoLeaves("root.accessible-node-labels.x.capacity=100",
      "root.a.accessible-node-labels=x", "root.a.accessible-node-labels.x.capacity=100", "root.b.accessible-node-labels= ");

  @TempDir
  Path folder;

  @Scheduler.OnFair
  void anAppWhoseQueueIsNoLongerALeafGoesToTheRecoveryQueue(Scheduler scheduler) throws Exception {
    try (var cluster = recovering(scheduler).writeAllocations("<queue name='a'/><queue name='p' type='parent'/>").start()) {
      List<ApplicationId> apps = List.of(submit(cluster, "a"), submit(cluster, "p.x"), submit(cluster, "gone"));
      cluster.writeAllocations("<queue name='a'><queue name='child'/></queue><queue name='p'/>").restart();
      assertEquals(List.of("root.recovery", "root.recovery", "root.gone"), queuesOf(cluster, apps));
    }
  }

  @Scheduler.OnAll
  void newAclsAndLimitsDoNotEndARecoveredApp(Scheduler scheduler) throws Exception {
    try (var cluster = recovering(scheduler).withAcls().writeTwoLeaves().start()) {
      List<ApplicationId> apps = List.of(submit(cluster, "a"), submit(cluster, "a"), submit(cluster, "b"));
      cluster.set("yarn.scheduler.maximum-allocation-mb=1024").writeQueues("<queue name='root'><aclSubmitApps> </aclSubmitApps>"
          + "<aclAdministerApps> </aclAdministerApps><queue name='a'><maxRunningApps>1</maxRunningApps></queue>"
          + "<queue name='b'><maxResources>0 mb, 0 vcores</maxResources></queue></queue>",
          Cluster.twoLeaves("root.acl_submit_applications= ", "root.acl_administer_queue= ", "maximum-applications=1",
              "root.b.state=STOPPED")).restart();
      assertEquals(List.of("root.a", "root.a", "root.b"), queuesOf(cluster, apps));
    }
  }

  @Scheduler.OnCapacity
  void anAppIsKeptThoughItsQueueHasLostItsLabel(Scheduler scheduler) throws Exception {
    try (var cluster = recovering(scheduler).set("yarn.node-labels.enabled=true").writeCapacities(WITH_X).start()) {
      cluster.addLabels("x");
      var app = List.of(cluster.submit("ann", "a", Cluster.managed(gb(1)).andThen(it -> it.setNodeLabelExpression("x"))));
      cluster.writeCapacities(Cluster.twoLeaves("root.a.accessible-node-labels= ", "root.b.accessible-node-labels=x")).restart();
      assertEquals(List.of("root.a"), queuesOf(cluster, app));
      cluster.writeTwoLeaves().restart();
      assertEquals(List.of("root.a"), queuesOf(cluster, app));
    }
  }

  @Scheduler.OnCapacity
  void whatTheStockSchedulerHasStoredIsRecovered(Scheduler scheduler) throws Exception {
    var files = recovering(Scheduler.CAPACITY).writeCapacities("root.queues=p,q", "root.p.capacity=50", "root.q.capacity=50",
        "root.p.auto-create-child-queue.enabled=true", "root.p.leaf-queue-template.capacity=50", "root.q.queues=leaf", "root.q.leaf.capacity=100",
        "queue-mappings=u:ann:p.%user", "queue-mappings-override.enable=true");
    try (var cluster = files.start()) {
      // It stores both under the names that they gave.
      List<ApplicationId> apps = List.of(submit(cluster, "ann"), cluster.submit("bob", "leaf", Cluster.managed(gb(1))),
          cluster.submit("bob", "leaf", it -> it.setReservationID(ReservationId.newInstance(1, 1))));
      cluster.set("yarn.resourcemanager.scheduler.class=" + scheduler.type.getName(),
          "yarn.scheduler.capacity.queue-mappings-override.enable=false").restart();
      for (ApplicationId app : apps) {
        assertNotNull(cluster.context().getScheduler().getSchedulerAppInfo(ApplicationAttemptId.newInstance(app, 1)), app::toString);
      }
    }
  }

  @Scheduler.OnCapacity
  void anAppWhoseQueueIsGoneIsKilledUnlessTheStartIsToFail(Scheduler scheduler) throws Exception {
    try (var cluster = recovering(scheduler).writeTwoLeaves().start()) {
      ApplicationId app = submit(cluster, "b");
      cluster.writeCapacities("root.queues=a", "root.a.capacity=100").set("yarn.scheduler.capacity.application.fail-fast=true");
      assertThrows(QueueInvalidException.class, cluster::restart);
      cluster.set("yarn.scheduler.capacity.application.fail-fast=false").restart();
      await(YarnApplicationState.KILLED, () -> cluster.report(app).getYarnApplicationState());
    }
  }

  @Scheduler.OnAll
  void aFileThatIsRefusedAtAFailoverLeavesTheOldQueues(Scheduler scheduler) throws Exception {
    try (var cluster = recovering(scheduler).writeTwoLeaves().withManualFailover().start()) {
      Files.writeString(cluster.queueFile, "<half");
      if (scheduler == Scheduler.CAPACITY) {
        assertThrows(ServiceFailedException.class, cluster::makeActive);
        return;
      }
      cluster.makeActive();
      assertNotNull(cluster.client().getQueueInfo("b"));
    }
  }

  @Scheduler.OnFair
  void aNewResourceTypeDoesNotStopAFailover(Scheduler scheduler) throws Exception {
    try (var cluster = recovering(scheduler).writeTwoLeaves().withManualFailover().start()) {
      Files.writeString(folder.resolve("resource-types.xml"), Cluster.properties("", "yarn.resource-types=licences"));
      cluster.makeActive();
      cluster.addNode(gb(1));
      cluster.run("a").ask(1, gb(1)).awaitHeld(1);
    }
  }

  @Scheduler.OnCapacity
  void aFailoverTakesANewLabel(Scheduler scheduler) throws Exception {
    var files = recovering(scheduler).writeTwoLeaves().set("yarn.node-labels.enabled=true");
    try (var cluster = files.withManualFailover().start()) {
      cluster.writeCapacities(WITH_X).makeActive();
      cluster.addLabels("x");
      FakeNode node = cluster.addNode(gb(2));
      cluster.label(node, "x");
      assertEquals(1, cluster.run("a").ask(1, ContainerRequest.newBuilder().capability(gb(1)).nodeLabelsExpression("x"))
          .awaitHeld(1).on(node));
    }
  }

  @Scheduler.OnCapacity
  void aLabelThatAQueueUsesCannotBeRemoved(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).set("yarn.node-labels.enabled=true").writeCapacities(WITH_X).start()) {
      cluster.addLabels("x", "unused");
      cluster.admin().removeFromClusterNodeLabels(RemoveFromClusterNodeLabelsRequest.newInstance(Set.of("unused")));
      assertRefused("is using this label",
          () -> cluster.admin().removeFromClusterNodeLabels(RemoveFromClusterNodeLabelsRequest.newInstance(Set.of("x"))));
    }
  }

  private Cluster recovering(Scheduler scheduler) throws IOException {
    return new Cluster(folder, scheduler).withRecovery();
  }

  /** An app whose master has been launched. Until then, YARN takes a stored app for a new one. */
  private static ApplicationId submit(Cluster cluster, String queue) throws Exception {
    cluster.addNode(gb(8));
    ApplicationId app = cluster.submit("ann", queue, Cluster.managed(gb(2)));
    await(RMAppAttemptState.LAUNCHED, () -> cluster.context().getRMApps().get(app).getCurrentAppAttempt().getAppAttemptState());
    return app;
  }

  /** Where the scheduler has each. */
  private static List<String> queuesOf(Cluster cluster, List<ApplicationId> apps) {
    var known = ((AbstractYarnScheduler<?, ?>) cluster.context().getScheduler()).getSchedulerApplications();
    return apps.stream().map(it -> known.containsKey(it) ? cluster.context().getRMApps().get(it).getQueue() : "killed").toList();
  }
}
