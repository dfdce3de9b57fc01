package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.StreamSupport;
import org.apache.hadoop.metrics2.AbstractMetric;
import org.apache.hadoop.metrics2.impl.MetricsCollectorImpl;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.QueueInfo;
import org.apache.hadoop.yarn.api.records.QueueState;
import org.apache.hadoop.yarn.client.cli.RMAdminCLI;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshQueuesRequest;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class QueuesTest {
  private static final String LIMITED = "<queue name='a'><maxResources>%s mb, 99 vcores</maxResources></queue>";

  @TempDir
  Path folder;

  /** As Hadoop's metrics system would publish it, or null. */
  static Number metric(String queue, String name) {
    var collector = new MetricsCollectorImpl();
    QueueMetrics.getQueueMetrics().get(queue).getMetrics(collector, true);
    return StreamSupport.stream(collector.getRecords().get(0).metrics().spliterator(), false)
        .filter(it -> it.name().equals(name)).findAny()
        .map(AbstractMetric::value).orElse(null);
  }

  @Test
  void aRefreshTakesAGoodFileAndRefusesABadOneWhole() throws Exception {
    try (var cluster = Cluster.fair(folder, LIMITED.formatted(1024)).start()) {
      cluster.addNode(gb(8));
      Master app = cluster.run("a").ask(9, gb(1)).awaitHeld(1);
      cluster.writeAllocations(LIMITED.formatted(2048) + "<queue name='new'/>");
      assertEquals(0, new RMAdminCLI(cluster.conf).run(new String[] {"-refreshQueues"}));
      app.awaitHeld(2);
      assertEquals("root.new", cluster.client().getQueueInfo("new").getQueuePath());

      cluster.writeAllocations(LIMITED.formatted(4096) + "\n<queue name='b'><weight>heavy</weight></queue>");
      assertRefused("fair-scheduler.xml, line 3", () -> cluster.admin().refreshQueues(RefreshQueuesRequest.newInstance()));
      assertEquals(2, app.beat().held.size());
      assertNull(cluster.client().getQueueInfo("b"));
    }
  }

  @Test
  void anEditedFairFileIsReadWithoutARefresh() throws Exception {
    try (var cluster = Cluster.fair(folder, LIMITED.formatted(1024)).start()) {
      cluster.addNode(gb(8));
      Master app = cluster.run("a").ask(9, gb(1)).awaitHeld(1);
      cluster.writeAllocations(LIMITED.formatted(3072));
      Files.setLastModifiedTime(folder.resolve("fair-scheduler.xml"), FileTime.fromMillis(1000));
      app.awaitHeld(3);
    }
  }

  @Test
  void aRefreshOfCapacityQueuesKeepsTheLiveSettingsAndAQueueThatHasApps() throws Exception {
    var file = Cluster.capacity(folder, "root.queues=a,b", "root.a.capacity=25", "root.b.capacity=75");
    try (var cluster = file.set("yarn.scheduler.minimum-allocation-mb=2048").start()) {
      cluster.addNode(gb(16));
      Master app = cluster.run("a").ask(2, gb(1)).awaitHeld(2);
      cluster.writeCapacities("root.queues=a,b", "root.a.capacity=75", "root.b.capacity=25");
      cluster.admin().refreshQueues(RefreshQueuesRequest.newInstance());
      assertEquals(0.75f, cluster.client().getQueueInfo("a").getCapacity());
      assertEquals(2048, app.ask(4, gb(1)).awaitHeld(6).held.get(5).getResource().getMemorySize());

      cluster.writeCapacities("root.queues=b", "root.b.capacity=100");
      assertRefused("still has apps", () -> cluster.admin().refreshQueues(RefreshQueuesRequest.newInstance()));
      assertEquals(0.25f, cluster.client().getQueueInfo("b").getCapacity());
    }
  }

  @Test
  void aBadFileStopsTheStartAndNamesItsLine() throws Exception {
    try (var cluster = Cluster.fair(folder, "<queue name='a'><weight>heavy</weight></queue>")) {
      assertRefused("fair-scheduler.xml, line 2", cluster::start);
    }
  }

  @Test
  void aFairQueueHasItsInformationAndItsMetrics() throws Exception {
    String file = "<queue name='p'><weight>3</weight><queue name='a'><minResources>1024 mb, 1 vcores</minResources>"
        + "<maxResources>3072 mb, 9 vcores</maxResources><maxRunningApps>7</maxRunningApps></queue></queue>"
        + "<queue name='default'/>";
    try (var cluster = Cluster.fair(folder, file).start()) {
      FakeNode node = cluster.addNode(gb(8));
      Master app = cluster.run("p.a").ask(5, gb(1)).awaitHeld(3);
      assertEquals(List.of("root.default", "root.p", "root.p.a"),
          cluster.client().getAllQueues().stream().map(QueueInfo::getQueueName).sorted().toList());
      assertEquals(3, cluster.client().getQueueInfo("p").getWeight());
      QueueInfo leaf = cluster.client().getQueueInfo("p.a");
      assertEquals(List.of(3 / 8f, 1f, 1, 3072L, 7), List.of(leaf.getCapacity(), leaf.getCurrentCapacity(),
          leaf.getMinResourceVCore(), leaf.getMaxResourceMemory(), leaf.getMaxRunningApp()));
      assertEquals(app.app, leaf.getApplications().get(0).getApplicationId());

      Map.of("AllocatedMB", 3072L, "AllocatedContainers", 3, "PendingMB", 2048L, "AppsRunning", 1, "ActiveApplications", 1,
          "SteadyFairShareMB", 6144L).forEach((name, value) -> assertEquals(value, metric("root.p", name), name));
      await(5120L, () -> metric("root", "AvailableMB"));
      node.finish(app.held.get(0).getId(), 0);
      await(4L, () -> metric("root", "AggregateContainersAllocated"));
      app.client.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", null);
      await(1, () -> metric("root.p.a", "AppsCompleted"));
      for (String name : List.of("AllocatedMB", "AllocatedContainers", "PendingMB", "AppsRunning", "AppsPending",
          "ActiveApplications")) {
        assertEquals(0, metric("root", name).longValue(), name);
      }
    }
  }

  @Test
  void aCapacityQueueHasItsInformationUnderItsOwnName() throws Exception {
    var file = Cluster.capacity(folder, "root.queues=p,c", "root.p.capacity=50", "root.c.capacity=50", "root.c.state=STOPPED",
        "root.p.queues=a,b", "root.p.a.capacity=25", "root.p.a.maximum-capacity=50", "root.p.b.capacity=75");
    try (var cluster = file.start()) {
      cluster.addNode(gb(16));
      cluster.run("a").ask(1, gb(1)).awaitHeld(1);
      QueueInfo leaf = cluster.client().getQueueInfo("a");
      assertEquals(List.of("a", "root.p.a", 0.25f, 0.5f, 0.5f, 0.125f),
          List.of(leaf.getQueueName(), leaf.getQueuePath(), leaf.getCapacity(), leaf.getMaximumCapacity(),
              leaf.getCurrentCapacity(), leaf.getQueueConfigurations().get("").getAbsoluteCapacity()));
      assertEquals(QueueState.STOPPED, cluster.client().getQueueInfo("c").getQueueState());
      assertEquals(2, cluster.client().getChildQueueInfos("p").size());
      assertEquals(List.of(2048L, 8192L, 6144L, 16_384L), List.of(metric("root.p.a", "GuaranteedMB"),
          metric("root.p.a", "MaxCapacityMB"), metric("root.p.b", "GuaranteedMB"), metric("root.p.b", "MaxCapacityMB")));
      assertEquals(List.of(2L, 8L), List.of(metric("root.p.a", "GuaranteedVCores"), metric("root.p.a", "MaxCapacityVCores")));
      await(cluster.statistics("a").getAllocatedMemoryMB(), () -> QueueMetrics.getQueueMetrics().get("default.root.p.a")
          .getAllocatedMB());
    }
  }

  @Test
  void aReservationShowsInItsQueueAndAboveUntilItIsGranted() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      FakeNode node = cluster.addNode(gb(8));
      Master first = cluster.run("a").ask(1, gb(3)).ask(1, gb(3)).awaitHeld(2);
      Master second = cluster.run("b").ask(1, gb(4)).beat();
      Callable<List<Number>> reserved = () -> {
        ((AllotterScheduler) cluster.context().getScheduler()).update();
        return List.of(metric("root.b", "ReservedMB"), metric("root.b", "ReservedVCores"), metric("root", "ReservedMB"));
      };
      await(List.of(4096L, 4, 4096L), reserved);
      node.finish(first.held.get(0).getId(), 0);
      second.awaitHeld(1);
      await(List.of(0L, 0, 0L), reserved);
    }
  }
}
