package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.await;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.curator.test.InstanceSpec;
import org.apache.curator.test.TestingServer;
import org.apache.hadoop.ha.HAServiceProtocol;
import org.apache.hadoop.ha.HAServiceProtocol.HAServiceState;
import org.apache.hadoop.ipc.RPC;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.client.RMHAServiceTarget;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.ZKRMStateStore;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Two ResourceManagers, each a process of its own, with a ZooKeeper and real NodeManagers. */
@ExtendWith(StockOnRequest.class)
class FailoverDifferentialTest {
  @TempDir
  Path folder;

  @Scheduler.OnAll
  void killingTheActiveOneLosesNoAppAndNoContainerAndPassesNoLimit(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).writeQueues("<queueMaxAMShareDefault>-1</queueMaxAMShareDefault>"
        + "<queue name='a'><maxResources>3072 mb, 9 vcores</maxResources></queue><queue name='b'/>",
        "root.queues=a,b", "root.a.capacity=25", "root.a.maximum-capacity=37.5", "root.b.capacity=75",
        "maximum-am-resource-percent=1", "user-limit-factor=9");
    try (var zooKeeper = zooKeeper(); var cluster = withAutomaticFailover(files, zooKeeper)) {
      Process active = start(cluster, "one");
      await(HAServiceState.ACTIVE, () -> stateOf(cluster, "one"));
      // Before the NodeManagers, so that it is still there when they take their leave.
      start(cluster, "two");
      cluster.startNodeManagers(2, 4);
      Path go = folder.resolve("go");
      // The maximum leaves room for two of its workers, and the nodes for more.
      var capped = new Job(cluster, "a", 4, Job.waitFor(go));
      var other = new Job(cluster, "b", 1, Job.waitFor(go));
      await(List.of(2L, 1L), () -> List.of(capped.started(), other.started()));
      List<Set<ContainerId>> before = List.of(capped.containers(), other.containers());
      assertEquals(List.of(3, 2), List.of(before.get(0).size(), before.get(1).size()));
      await(HAServiceState.STANDBY, () -> stateOf(cluster, "two"));

      active.destroyForcibly().waitFor();
      await(HAServiceState.ACTIVE, () -> stateOf(cluster, "two"));
      await(before, () -> List.of(capped.containers(), other.containers()));
      await(2L, () -> cluster.statistics("a").getPendingContainers());
      // Once a new job has run, grants have been made while the capped one was asking.
      new Job(cluster, "b", 1, "true").awaitSuccess();
      assertEquals(before, List.of(capped.containers(), other.containers()));

      Files.createFile(go);
      capped.awaitSuccess();
      other.awaitSuccess();
      assertEquals(List.of(4L, 2, 1L), List.of(capped.started(), capped.mostWorkersAtOnce(), other.started()));
    }
  }

  private TestingServer zooKeeper() throws Exception {
    return new TestingServer(new InstanceSpec(folder.resolve("zookeeper").toFile(), Cluster.freePort(), Cluster.freePort(),
        Cluster.freePort(), true, -1, 1000, -1, Map.of("clientPortAddress", Cluster.LOOPBACK), Cluster.LOOPBACK), true);
  }

  /** The other processes read the cluster's settings from its {@code yarn-site.xml}. */
  private static Cluster withAutomaticFailover(Cluster cluster, TestingServer zooKeeper) throws IOException {
    cluster.withManualFailover().withRecovery().set("yarn.resourcemanager.ha.automatic-failover.enabled=true",
        "yarn.resourcemanager.store.class=" + ZKRMStateStore.class.getName(),
        "yarn.resourcemanager.zk-address=" + zooKeeper.getConnectString(), "yarn.resourcemanager.zk-timeout-ms=6000",
        "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms=4000",
        "yarn.client.failover-sleep-base-ms=100", "yarn.client.failover-sleep-max-ms=300", Cluster.AUTOCORRECT + "=false");
    List<String> pairs = new ArrayList<>();
    for (Map.Entry<String, String> entry : cluster.conf) {
      if (Arrays.toString(cluster.conf.getPropertySources(entry.getKey())).contains("programmatic")
          && !entry.getKey().equals(YarnConfiguration.RM_HA_ID)) {
        pairs.add(entry.getKey() + "=" + entry.getValue());
      }
    }
    return cluster.write("yarn-site.xml", pairs.toArray(String[]::new));
  }

  private Process start(Cluster cluster, String id) throws IOException {
    List<String> command = new ArrayList<>(Job.java());
    command.addAll(List.of("-cp", Job.classPath(cluster), ResourceManager.class.getName(),
        "-D" + YarnConfiguration.RM_HA_ID + "=" + id));
    Process process = new ProcessBuilder(command).redirectErrorStream(true)
        .redirectOutput(Path.of(System.getProperty("reports"), cluster.scheduler + "-" + id + ".log").toFile()).start();
    cluster.closeLater(() -> process.destroyForcibly().waitFor());
    return process;
  }

  /** Null while it does not answer. */
  private static HAServiceState stateOf(Cluster cluster, String id) {
    var conf = new YarnConfiguration(cluster.conf);
    conf.set(YarnConfiguration.RM_HA_ID, id);
    HAServiceProtocol admin = null;
    try {
      admin = new RMHAServiceTarget(conf).getProxy(conf, 5000);
      return admin.getServiceStatus().getState();
    } catch (IOException silent) {
      return null;
    } finally {
      if (admin != null) {
        RPC.stopProxy(admin);
      }
    }
  }
}
