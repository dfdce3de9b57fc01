package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.nio.file.Path;
import java.util.List;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.ReservationId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;
import org.apache.hadoop.yarn.util.resource.Resources;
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

  @Test
  void theReservationSystemIsRefusedByItsKey() throws Exception {
    try (var cluster = Cluster.fair(folder, "").set(YarnConfiguration.RM_RESERVATION_SYSTEM_ENABLE + "=true")) {
      assertRefused("Allotter does not support " + YarnConfiguration.RM_RESERVATION_SYSTEM_ENABLE, cluster::start);
    }
  }

  @Test
  void aNewResourceTypeIsRefusedSinceHadoopsRecordsCannotHoldIt() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      cluster.write("resource-types.xml", "yarn.resource-types=licences");
      assertRefused("takes the new type licences only as it starts", cluster::refreshQueues);
    }
    Resource older = gb(1);
    var conf = new YarnConfiguration();
    conf.set(YarnConfiguration.RESOURCE_TYPES, "licences");
    ResourceUtils.resetResourceTypes(conf);
    try {
      assertThrows(ArrayIndexOutOfBoundsException.class, () -> Resources.clone(older));
    } finally {
      ResourceUtils.resetResourceTypes(new YarnConfiguration());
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
  void callsThatAreNotSupportedAreRefusedByName() throws Exception {
    try (var cluster = Cluster.fair(folder, "").start()) {
      cluster.addNode(gb(4));
      Master app = cluster.run("a").ask(1, gb(1)).awaitHeld(1);

      assertRefused("priorities in fair queues",
          () -> cluster.client().updateApplicationPriority(app.app, Priority.newInstance(1)));

      assertRefused("does not support reservations",
          () -> cluster.submit("ann", "a", it -> it.setReservationID(ReservationId.newInstance(1, 1))));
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
      engine.setPaused(false);
      var broken = new Request(new Ask.Key(0, 0), ResourceRequest.ANY, 1, true, null, null, null);
      assertThrows(NullPointerException.class, () -> engine.ask(7, List.of(broken), null));
      assertEquals("root", engine.queue("root").path());
    }
  }
}
