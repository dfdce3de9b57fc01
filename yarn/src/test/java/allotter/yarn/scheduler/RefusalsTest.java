package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerUpdateType;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.ReservationId;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.ResourceSizing;
import org.apache.hadoop.yarn.api.records.SchedulingRequest;
import org.apache.hadoop.yarn.api.records.UpdateContainerRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What is not supported says so, and a panic is an exception. */
class RefusalsTest {
  private static final Settings NO_QUEUES = new Settings(
      List.of(new EngineProperties.Property("", YarnConfiguration.RM_SCHEDULER, "FairScheduler")), null, null, null, null);

  @TempDir
  Path folder;

  @ParameterizedTest
  @ValueSource(strings = {
      "yarn.resourcemanager.reservation-system.enable=true",
      "yarn.resourcemanager.placement-constraints.handler=scheduler",
      "yarn.scheduler.configuration.store.class=memory",
      "yarn.resourcemanager.configuration.provider-class=org.apache.hadoop.yarn.FileSystemBasedConfigurationProvider"})
  void aFeatureThatIsNotSupportedIsRefusedByItsKey(String setting) throws Exception {
    try (var cluster = Cluster.fair(folder, "").set(setting)) {
      assertRefused("Allotter does not support " + setting.split("=")[0], cluster::start);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {
      "root.p.accessible-node-labels.x.maximum-am-resource-percent=0.1",
      "root.p.acl_application_max_priority=[user=ann]"})
  void aRestrictionThatCannotBeHonouredStopsTheStartAndARefresh(String setting) throws Exception {
    String[] good = {"root.queues=p", "root.p.capacity=1w", "root.p.auto-queue-creation-v2.enabled=true"};
    String verdict = setting.contains("acl_") ? "" : "unsupported: ";
    String key = "capacity-scheduler.xml: " + verdict + "yarn.scheduler.capacity." + setting.split("=")[0];
    try (var cluster = Cluster.capacity(folder, good).start()) {
      cluster.writeCapacities(good[0], good[1], good[2], setting);
      assertRefused(key, cluster::refreshQueues);
      assertRefused(key, cluster::restart);
    }
  }

  @Test
  void aQueueFileMustBeOnTheLocalDisk() throws Exception {
    try (var cluster = Cluster.fair(folder, "").set("yarn.scheduler.fair.allocation.file=hdfs:///fair-scheduler.xml")) {
      assertRefused("not on the local disk", cluster::start);
    }
  }

  @Test
  void callsThatAreNotSupportedAreRefusedByName() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      cluster.addNode(gb(4));
      Master app = cluster.run("a").ask(1, gb(1)).awaitHeld(1);
      Container held = app.held.get(0);
      app.client.requestContainerUpdate(held,
          UpdateContainerRequest.newInstance(0, held.getId(), ContainerUpdateType.INCREASE_RESOURCE, gb(2), null));
      assertEquals("Allotter does not support INCREASE_RESOURCE", app.beat().last.getUpdateErrors().get(0).getReason());

      assertRefused("priorities in fair queues",
          () -> cluster.client().updateApplicationPriority(app.app, Priority.newInstance(1)));
      var strict = ResourceRequest.newInstance(Priority.newInstance(0), ResourceRequest.ANY, gb(1), 1, false);
      assertRefused("a master that does not relax locality", () -> cluster.submit("ann", "a",
          Cluster.managed(gb(1)).andThen(it -> it.setAMContainerResourceRequests(List.of(strict)))));
      assertRefused("does not support reservations",
          () -> cluster.submit("ann", "a", it -> it.setReservationID(ReservationId.newInstance(1, 1))));

      var constrained = List.of(SchedulingRequest.newBuilder().priority(Priority.newInstance(1)).allocationRequestId(7)
          .allocationTags(Set.of()).resourceSizing(ResourceSizing.newInstance(gb(1))).build());
      assertRefused("does not support SchedulingRequest", () -> cluster.context().getScheduler().allocate(
          held.getId().getApplicationAttemptId(), List.of(), constrained, List.of(), null, null, new ContainerUpdates()));
      // Over RPC, the ResourceManager refuses it first.
      app.client.addSchedulingRequests(constrained);
      assertRefused("SchedulingRequest", app::beat);
    }
  }

  @Test
  void theWebUiWorksButForTheSchedulerPage() throws Exception {
    // A NodeManager in the same JVM would take the web UI over.
    try (var cluster = Cluster.fair(folder, "").startReal(0, 0)) {
      cluster.addNode(gb(1));
      cluster.run("a").ask(2, gb(1)).awaitHeld(1);
      assertTrue(page(cluster, "/cluster/scheduler").contains("Allotter does not support the scheduler page"));
      assertThrows(FileNotFoundException.class, () -> page(cluster, "/ws/v1/cluster/scheduler"));
      assertTrue(page(cluster, "/cluster/apps").contains("AllotterFairScheduler"));
      assertTrue(page(cluster, "/ws/v1/cluster/apps").contains("\"queue\":\"root.a\""));
      assertTrue(page(cluster, "/ws/v1/cluster/metrics").contains("\"pendingMB\":1024"));
    }
  }

  @Test
  void aPanicIsAnExceptionAndTheEngineTakesNoMoreCalls() throws Exception {
    try (var other = new Engine(NO_QUEUES, null)) {
      var engine = new Engine(NO_QUEUES, null);
      // The adapter never names an app that it has not submitted, so the library takes that for a bug.
      assertRefused("Rust panic: Java names only apps that are submitted", () -> engine.whyPending(7));
      assertRefused("the engine has panicked before", engine::pass);
      engine.close();
      assertRefused("the engine is closed", engine::pass);
      assertEquals("root", other.queue("root").path());
    }
  }

  @Test
  void aCallThatCannotBeWrittenLeavesTheRestOfTheBatchWhole() throws Exception {
    try (var engine = new Engine(NO_QUEUES, null)) {
      engine.resume();
      var broken = ResourceRequest.newInstance(null, ResourceRequest.ANY, gb(1), 1);
      assertThrows(NullPointerException.class, () -> engine.ask(7, List.of(broken), false, null));
      assertEquals("root", engine.queue("root").path());
    }
  }

  private static String page(Cluster cluster, String path) throws IOException {
    try (var body = URI.create("http://" + cluster.conf.get(YarnConfiguration.RM_WEBAPP_ADDRESS) + path).toURL().openStream()) {
      return new String(body.readAllBytes(), StandardCharsets.UTF_8);
    }
  }
}
