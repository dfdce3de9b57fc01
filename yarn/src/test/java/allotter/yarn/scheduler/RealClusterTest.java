package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** With real NodeManagers, which start real processes. */
class RealClusterTest {
  private static final String FOREVER = "sleep 180";

  @TempDir
  Path folder;

  @Test
  void anApplicationsContainersRunAndFinish() throws Exception {
    var file = Cluster.capacity(folder, "root.queues=a", "root.a.capacity=100");
    try (var cluster = file.set(Cluster.AUTOCORRECT + "=false").startReal(2, 2)) {
      // More workers than fit at once.
      var job = new Job(cluster, "a", 5, "true");
      job.awaitSuccess();
      assertEquals(5, job.started());
      await(0L, () -> cluster.statistics("a").getAllocatedMemoryMB());
      await(1L, () -> cluster.statistics("a").getNumAppsCompleted());
    }
  }

  @Test
  void twoQueuesSettleAtTheirWeights() throws Exception {
    String queues = "<queue name='a'><weight>3</weight></queue><queue name='b'/>";
    try (var cluster = Cluster.fair(folder, queues).startReal(2, 4)) {
      Master light = cluster.run("b");
      Master heavy = cluster.run("a");
      Path go = folder.resolve("go");
      light.command = Job.waitFor(go);
      light.ask(20, gb(1)).awaitHeld(8);
      light.command = FOREVER;
      heavy.command = FOREVER;
      assertEquals(0, heavy.ask(20, gb(1)).beat().held.size());

      Files.createFile(go);
      await(List.of(8, 2, 6), () -> List.of(light.beat().exits.size(), light.held.size(), heavy.beat().held.size()));
      assertEquals(Set.of(0), Set.copyOf(light.exits.values()));
      assertEquals(6144, cluster.statistics("a").getAllocatedMemoryMB());
    }
  }

  @Test
  void aStarvedQueuePreemptsAfterANotice() throws Exception {
    String queues = "<queue name='a'/><queue name='b'/><defaultFairSharePreemptionTimeout>0"
        + "</defaultFairSharePreemptionTimeout><defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>";
    var preempting = Cluster.fair(folder, queues)
        .set("yarn.scheduler.fair.preemption=true", "yarn.scheduler.fair.waitTimeBeforeKill=3000");
    try (var cluster = preempting.startReal(2, 2)) {
      Master first = cluster.run("a");
      first.command = "echo $$ > " + folder + "/$CONTAINER_ID.pid; exec " + FOREVER;
      first.ask(4, gb(1)).awaitHeld(4);
      for (var container : first.held) {
        await(true, () -> isAlive(container.getId()));
      }
      Master second = cluster.run("b").ask(4, gb(1)).beat();

      first.awaitHeld(2);
      second.awaitHeld(2);
      assertEquals(first.warned, first.exits.keySet());
      assertEquals(Set.of(ContainerExitStatus.PREEMPTED), Set.copyOf(first.exits.values()));
      for (ContainerId victim : first.warned) {
        await(false, () -> isAlive(victim));
      }
      assertTrue(isAlive(first.held.get(0).getId()) && isAlive(first.held.get(1).getId()));
      assertEquals(2, cluster.context().getScheduler().getRootQueueMetrics().getAggregatePreemptedContainers());
    }
  }

  @Test
  void aRestartLosesNoContainer() throws Exception {
    var recovering = Cluster.fair(folder, "<queueMaxAMShareDefault>-1</queueMaxAMShareDefault>").withRecovery();
    try (var cluster = recovering.startReal(2, 3)) {
      Path go = folder.resolve("go");
      var job = new Job(cluster, "default", 3, Job.waitFor(go));
      await(3L, job::started);
      Set<ContainerId> before = job.containers();
      assertEquals(4, before.size());

      cluster.restart();
      await(before, job::containers);
      // The placement rules chose this queue, and the engine counts what runs there.
      assertEquals("root.ann", cluster.report(job.id).getQueue());
      assertEquals(4096, cluster.statistics("root.ann").getAllocatedMemoryMB());
      Master next = cluster.run("other").ask(6, gb(1)).awaitHeld(2);
      assertEquals(4, next.beat().last.getEnhancedHeadroom().getTotalPendingCount());

      Files.createFile(go);
      job.awaitSuccess();
      assertEquals(3, job.started());
      next.awaitHeld(6);
    }
  }

  private boolean isAlive(ContainerId container) throws IOException {
    Path file = folder.resolve(container + ".pid");
    String pid = Files.exists(file) ? Files.readString(file).trim() : "";
    return !pid.isEmpty() && ProcessHandle.of(Long.parseLong(pid)).flatMap(it -> it.info().command()).isPresent();
  }
}
