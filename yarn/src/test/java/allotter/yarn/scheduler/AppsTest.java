package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.api.records.QueueStatistics;
import org.apache.hadoop.yarn.api.records.QueueUserACLInfo;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerState;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AppsTest {
  private static final String ANY_MASTERS = "<queueMaxAMShareDefault>-1</queueMaxAMShareDefault>";

  @TempDir
  Path folder;

  @Test
  void fairRulesPlaceAndReject() throws Exception {
    String file = "<queue name='a'/><queue name='ops' type='parent'/><queuePlacementPolicy>"
        + "<rule name='specified' create='false'/><rule name='nestedUserQueue'><rule name='primaryGroup' create='false'/>"
        + "</rule><rule name='reject'/></queuePlacementPolicy>";
    try (var cluster = Cluster.fair(folder, file).start()) {
      assertEquals("root.a", cluster.report(cluster.submit("ann", "a", app -> {})).getQueue());
      assertEquals("root.ops.boss", cluster.report(cluster.submit("boss", "typo", app -> {})).getQueue());
      assertRefused("the placement rules reject it", () -> cluster.submit("ann", "typo", app -> {}));
      assertRefused("\"root.ops\" is a parent", () -> cluster.submit("ann", "ops", app -> {}));
    }
  }

  @Test
  void capacityMappingsPlaceAndLimitsReject() throws Exception {
    var file = Cluster.capacity(folder, "root.queues=a,b", "root.a.capacity=50", "root.b.capacity=50",
        "root.a.maximum-applications=1", "root.a.maximum-allocation-mb=2048", "root.b.state=STOPPED",
        "queue-mappings=u:ann:a");
    try (var cluster = file.start()) {
      assertRefused("2048", () -> cluster.submit("ann", "a", Cluster.managed(gb(3))));
      assertEquals("root.a", cluster.report(cluster.submit("ann", "default", app -> {})).getQueue());
      assertRefused("takes at most 1 apps", () -> cluster.submit("bob", "a", app -> {}));
      assertRefused("\"root.b\" is stopped", () -> cluster.submit("bob", "b", app -> {}));
      assertRefused("there is no queue", () -> cluster.submit("bob", "c", app -> {}));
    }
  }

  @Test
  void aclsSayWhoSubmitsAndWhoKills() throws Exception {
    String file = "<queue name='root'><aclSubmitApps> </aclSubmitApps><aclAdministerApps> ops</aclAdministerApps>"
        + "<queue name='a'><aclSubmitApps>ann</aclSubmitApps></queue></queue>";
    try (var cluster = Cluster.fair(folder, file).set("yarn.acl.enable=true", "yarn.admin.acl=nobody").start()) {
      assertRefused("does not have permission to submit", () -> cluster.submit("bob", "a", app -> {}));
      ApplicationId app = cluster.submit("ann", "a", it -> {});
      assertEquals(Map.of("root", List.of(), "root.a", List.of(QueueACL.SUBMIT_APPLICATIONS)),
          cluster.client().getQueueAclsInfo().stream().filter(it -> !it.getQueueName().equals("root.default"))
              .collect(Collectors.toMap(QueueUserACLInfo::getQueueName, QueueUserACLInfo::getUserAcls)));
      assertRefused("bob", () -> cluster.client("bob").killApplication(app));
      cluster.client("boss").killApplication(app);
      await(1L, () -> cluster.statistics("a").getNumAppsKilled());
    }
  }

  @Test
  void aMasterWaitsUnderTheLimitAndTheAppSaysWhy() throws Exception {
    try (var cluster = Cluster.fair(folder, "<queue name='a'><maxAMShare>0.5</maxAMShare></queue>").start()) {
      cluster.addNode(gb(4));
      Master first = cluster.master(cluster.submit("ann", "a", Cluster.managed(Resource.newInstance(1500, 1))), 1);
      assertEquals(2048, first.own.getResource().getMemorySize());
      ApplicationId second = cluster.submit("ann", "a", Cluster.managed(gb(1)));
      await(true, () -> cluster.report(second).getDiagnostics().contains("the limit on masters in queue \"root.a\""));
      cluster.client().killApplication(first.app);
      assertEquals(gb(1), cluster.master(second, 1).own.getResource());
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFailedMasterGetsANewAttempt(boolean keepsWorkers) throws Exception {
    try (var cluster = Cluster.fair(folder, ANY_MASTERS).start()) {
      FakeNode node = cluster.addNode(gb(4));
      ApplicationId app = cluster.submit("ann", "a",
          Cluster.managed(gb(1)).andThen(it -> it.setKeepContainersAcrossApplicationAttempts(keepsWorkers)));
      Master first = cluster.master(app, 1).ask(2, gb(1)).awaitHeld(2).ask(1, gb(4)).beat();
      for (Container worker : first.held) {
        node.run(worker.getId());
        await(RMContainerState.RUNNING, () -> cluster.context().getScheduler().getRMContainer(worker.getId()).getState());
      }
      node.finish(first.own.getId(), 1);

      Master second = cluster.master(app, 2);
      assertEquals(keepsWorkers ? Set.copyOf(first.held) : Set.of(),
          Set.copyOf(second.registration.getContainersFromPreviousAttempts()));
      assertEquals(0, cluster.statistics("a").getPendingContainers());
      second.ask(9, gb(1)).awaitHeld(keepsWorkers ? 1 : 3);
      assertEquals(4096, cluster.statistics("a").getAllocatedMemoryMB());
    }
  }

  @Test
  void aNewMasterAvoidsTheHostWhereTheLastFailed() throws Exception {
    var avoiding = Cluster.fair(folder, ANY_MASTERS)
        .set("yarn.resourcemanager.am-scheduling.node-blacklisting-enabled=true",
            "yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold=1",
            "yarn.scheduler.include-port-in-node-name=false");
    try (var cluster = avoiding.start()) {
      FakeNode node = cluster.addNode(gb(4));
      ApplicationId app = cluster.submit("ann", "a", Cluster.managed(gb(1)));
      Master first = cluster.master(app, 1);
      // With a second node the list stays under the threshold. Both are on the barred host.
      cluster.addNode(gb(4));
      node.finish(first.own.getId(), ContainerExitStatus.INVALID);
      await(true, () -> cluster.report(app).getDiagnostics().contains("its blacklist"));
    }
  }

  @Test
  void aMovedAppTakesItsContainersAndAsksAlong() throws Exception {
    String limited = "<queue name='%s'><maxResources>%d mb, 99 vcores</maxResources></queue>";
    String file = limited.formatted("a", 2048) + limited.formatted("b", 3072) + limited.formatted("c", 1024);
    try (var cluster = Cluster.fair(folder, file).start()) {
      cluster.addNode(gb(8));
      Master app = cluster.run("a").ask(5, gb(1)).awaitHeld(2);
      assertRefused("past its maximum", () -> cluster.client().moveApplicationAcrossQueues(app.app, "c"));
      assertRefused("there is no queue", () -> cluster.client().moveApplicationAcrossQueues(app.app, "d"));
      cluster.client().moveApplicationAcrossQueues(app.app, "b");
      app.awaitHeld(3);
      assertEquals("root.b", cluster.report(app.app).getQueue());
      for (var expected : Map.of("a", List.of(0L, 0L, 0L), "b", List.of(1L, 3L, 2L)).entrySet()) {
        QueueStatistics queue = cluster.statistics(expected.getKey());
        assertEquals(expected.getValue(),
            List.of(queue.getNumAppsRunning(), queue.getAllocatedContainers(), queue.getPendingContainers()));
      }
    }
  }

  @Test
  void aMovedAppRecoversInItsNewQueueAndNothingIsGrantedDuringTheWait() throws Exception {
    var recovering = Cluster.capacity(folder, "root.queues=a,b", "root.a.capacity=50", "root.b.capacity=50").withRecovery();
    try (var cluster = recovering.start()) {
      ApplicationId app = cluster.submit("ann", "a", Cluster.managed(gb(1)));
      cluster.client().moveApplicationAcrossQueues(app, "b");
      cluster.set("yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms=3000");
      long restarted = System.currentTimeMillis();
      cluster.restart();
      cluster.addNode(gb(4));
      await(1L, () -> cluster.statistics("b").getAllocatedContainers());
      assertTrue(System.currentTimeMillis() - restarted >= 3000);
      assertEquals("root.b", cluster.report(app).getQueue());
    }
  }

  @Test
  void aPriorityHasADefaultAndACapAndChangesTheOrder() throws Exception {
    var file = Cluster.capacity(folder, "root.queues=a", "root.a.capacity=100", "root.a.default-application-priority=2");
    try (var cluster = file.set("yarn.cluster.max-application-priority=5").start()) {
      Master first = cluster.run("a").ask(2, gb(1)).beat();
      Master second = cluster.run("a").ask(2, gb(1)).beat();
      assertEquals(2, cluster.report(first.app).getPriority().getPriority());
      assertEquals(5, cluster.client().updateApplicationPriority(second.app, Priority.newInstance(9)).getPriority());
      cluster.addNode(gb(2));
      second.awaitHeld(2);
      assertEquals(0, first.beat().held.size());
    }
  }
}
