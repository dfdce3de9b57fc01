package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Which queue an app gets, and how many apps and queues there may be. */
@ExtendWith(StockOnRequest.class)
class PlacementDifferentialTest {
  private static final String REFUSED = Cluster.REFUSED;
  private static final String BY_TAG = "yarn.resourcemanager.application-tag-based-placement.";
  private static final String[] FLEXIBLE = {"root.queues=p", "root.p.capacity=1w", "root.p.auto-queue-creation-v2.enabled=true"};
  private static final String[] MANAGED = {"root.queues=p", "root.p.capacity=100", "root.p.auto-create-child-queue.enabled=true",
      "queue-mappings=u:%user:p.%user"};

  @TempDir
  Path folder;

  @Scheduler.OnAll
  void aTagChoosesTheQueueAndTheCallerNeedsTheAccess(Scheduler scheduler) throws Exception {
    String leaf = "<queue name='%s'><aclSubmitApps>%s</aclSubmitApps></queue>";
    var files = new Cluster(folder, scheduler).withAcls().set(BY_TAG + "enable=true", BY_TAG + "username.whitelist=hive")
        .writeQueues("<queue name='root'><aclSubmitApps> </aclSubmitApps><aclAdministerApps> </aclAdministerApps>"
            + leaf.formatted("ann", "hive,boss") + leaf.formatted("bob", "bob") + leaf.formatted("hive", "hive") + "</queue>",
            "root.queues=ann,bob,hive", "root.ann.capacity=1w", "root.bob.capacity=1w", "root.hive.capacity=1w",
            "root.acl_submit_applications= ", "root.acl_administer_queue= ", "root.ann.acl_submit_applications=hive,boss",
            "root.bob.acl_submit_applications=bob", "root.hive.acl_submit_applications=hive",
            "queue-mappings=u:ann:ann,u:bob:bob,u:hive:hive");
    try (var cluster = files.start()) {
      List<String> queues = new ArrayList<>();
      for (String[] names : new String[][] {{"hive", "ann"}, {"hive", "bob"}, {"hive", "carol"}, {"boss", "ann"}}) {
        queues.add(cluster.tryToSubmit(names[0], "default", it -> it.setApplicationTags(Set.of("userid=" + names[1]))));
      }
      assertEquals(List.of("root.ann", "root.hive", "root.hive", REFUSED), queues);
    }
  }

  @Scheduler.OnCapacity
  void specifiedDoesNotMatchAnAppThatNamesNoQueue(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).writeCapacities("root.queues=default,a,b", "root.default.capacity=1w",
        "root.a.capacity=1w", "root.b.capacity=1w", "queue-mappings-override.enable=true", "mapping-rule-format=json",
        json("'policy':'specified'", "'policy':'custom','customPlacement':'root.b'"));
    try (var cluster = files.start()) {
      assertEquals(List.of("root.b", "root.a", "root.b"), submit(cluster, "ann:default", "ann:a", "ann:missing"));
    }
  }

  @Scheduler.OnCapacity
  void theMappingsPlaceByUserGroupAndName(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).set("yarn.scheduler.queue-placement-rules=user-group,app-name",
        "yarn.scheduler.queue-placement-rules.app-name=report:b").writeCapacities("root.queues=a,b,ops,p", "root.a.capacity=1w",
            "root.b.capacity=1w", "root.ops.capacity=1w", "root.p.capacity=1w", "root.p.auto-queue-creation-v2.enabled=true",
            "queue-mappings=u:ann:a,g:staff:root.p.%primary_group.%user,u:boss:%primary_group");
    try (var cluster = files.start()) {
      assertEquals(List.of("root.a", "root.b", "root.p.staff.bob", "root.ops", REFUSED, REFUSED),
          submit(cluster, "ann:default", "ann:b", "bob:default", "boss:default", "hive:default", "hive:p"));
      assertEquals("root.b", cluster.tryToSubmit("hive", "default", it -> it.setApplicationName("report")));
    }
  }

  @Scheduler.OnCapacity
  void theJsonRulesRejectFallBackAndCreate(Scheduler scheduler) throws Exception {
    String rules = json("'policy':'reject'", "'policy':'setDefaultQueue','value':'root.p.rest'",
        "'policy':'user','parentQueue':'root.p','create':false", "'policy':'primaryGroup','parentQueue':'root.p'")
        .replaceFirst("\\*", "boss");
    try (var cluster = capacity(scheduler, FLEXIBLE, "mapping-rule-format=json", rules)) {
      assertEquals(List.of(REFUSED, "root.p.staff", "root.p.ann", "root.p.ann"),
          submit(cluster, "boss:default", "ann:default", "bob:root.p.ann", "ann:default"));
    }
  }

  @Scheduler.OnFair
  void theFairRulesPlaceAndReject(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).writeAllocations("<queue name='a'/><queue name='ops' type='parent'/>"
        + "<queue name='hive'/><queuePlacementPolicy><rule name='specified' create='false'/><rule name='user' create='false'/>"
        + "<rule name='nestedUserQueue'><rule name='primaryGroup' create='false'/></rule><rule name='reject'/>"
        + "</queuePlacementPolicy>");
    try (var cluster = files.start()) {
      assertEquals(List.of("root.a", "root.hive", "root.ops.boss", REFUSED, REFUSED),
          submit(cluster, "ann:a", "hive:typo", "boss:default", "ann:typo", "ann:ops"));
    }
  }

  @Scheduler.OnFair
  void theSwitchesStandInForFairRules(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeAllocations("<queue name='a'/>").start()) {
      assertEquals(List.of("root.ann", "root.new"), submit(cluster, "ann:default", "ann:new"));
      cluster.set("yarn.scheduler.fair.user-as-default-queue=false", "yarn.scheduler.fair.allow-undeclared-pools=false").restart();
      assertEquals(List.of("root.default", "root.default", "root.a"), submit(cluster, "ann:default", "ann:new", "ann:a"));
    }
  }

  @Scheduler.OnCapacity
  void aManagedLeafHasNoLimitOnAppsAndOnlyAMappingLeadsThere(Scheduler scheduler) throws Exception {
    try (var cluster = capacity(scheduler, MANAGED, "root.p.leaf-queue-template.maximum-applications=1",
        "root.p.auto-create-child-queue.max-queues=2")) {
      assertEquals(List.of("root.p.ann", "root.p.ann", REFUSED, "root.p.bob", REFUSED),
          submit(cluster, "ann:default", "ann:default", "bob:root.p.ann", "bob:default", "boss:default"));
    }
  }

  @Scheduler.OnCapacity
  void aFlexibleLeafHasItsTemplatesLimitOnApps(Scheduler scheduler) throws Exception {
    try (var cluster = capacity(scheduler, FLEXIBLE, "root.p.auto-queue-creation-v2.leaf-template.maximum-applications=1")) {
      assertEquals(List.of("root.p.x", REFUSED, "root.p.y"), submit(cluster, "ann:root.p.x", "bob:root.p.x", "bob:root.p.y"));
    }
  }

  @Scheduler.OnCapacity
  void aParentCreatesNoMoreQueuesThanItsLimitAndNoDeeper(Scheduler scheduler) throws Exception {
    try (var cluster = capacity(scheduler, FLEXIBLE, "root.p.auto-queue-creation-v2.max-queues=2",
        "root.p.auto-queue-creation-v2.maximum-queue-depth=1")) {
      assertEquals(List.of(REFUSED, "root.p.x", "root.p.y", REFUSED, "root.p.x"),
          submit(cluster, "ann:root.p.deep.x", "ann:root.p.x", "ann:root.p.y", "ann:root.p.z", "ann:root.p.x"));
    }
  }

  @Scheduler.OnCapacity
  void aParentWithAThousandQueuesCreatesNoMore(Scheduler scheduler) throws Exception {
    List<String> names = Stream.iterate(0, it -> it + 1).limit(999).map(it -> "q" + it).toList();
    String[] weights = Stream.concat(Stream.of("root.p.queues=" + String.join(",", names)),
        names.stream().map(it -> "root.p." + it + ".capacity=1w")).toArray(String[]::new);
    try (var cluster = capacity(scheduler, FLEXIBLE, weights)) {
      assertEquals(List.of("root.p.x", REFUSED), submit(cluster, "ann:root.p.x", "ann:root.p.y"));
    }
  }

  @Scheduler.OnCapacity
  void noQueueIsCreatedBesideOthersThatHavePercentages(Scheduler scheduler) throws Exception {
    try (var cluster = capacity(scheduler, Cluster.twoLeaves(), "root.auto-queue-creation-v2.enabled=true")) {
      assertEquals(List.of(REFUSED, "root.a"), submit(cluster, "ann:root.x", "ann:a"));
    }
  }

  @Scheduler.OnCapacity
  void theClustersLimitOnAppsBindsAllLeavesTogether(Scheduler scheduler) throws Exception {
    try (var cluster = capacity(scheduler, Cluster.twoLeaves(), "maximum-applications=3", "root.a.maximum-applications=2",
        "root.b.maximum-applications=2")) {
      assertEquals(List.of("root.a", "root.a", REFUSED, "root.b", REFUSED),
          submit(cluster, "ann:a", "ann:a", "ann:a", "ann:b", "ann:b"));
    }
  }

  @Scheduler.OnCapacity
  void aStoppedQueueAndALabelThatItLacksRefuseAnApp(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).set("yarn.node-labels.enabled=true").writeCapacities(Cluster.twoLeaves(
        "root.b.state=STOPPED", "root.a.accessible-node-labels=x"));
    try (var cluster = files.start()) {
      cluster.addLabels("x", "y");
      assertEquals(REFUSED, cluster.tryToSubmit("ann", "b"));
      for (String label : List.of("x", "y")) {
        assertEquals(label.equals("x") ? "root.a" : REFUSED,
            cluster.tryToSubmit("ann", "a", Cluster.managed(gb(1)).andThen(it -> it.setNodeLabelExpression(label))));
      }
    }
  }

  private Cluster capacity(Scheduler scheduler, String[] queues, String... more) throws IOException {
    return new Cluster(folder, scheduler)
        .writeCapacities(Stream.concat(Stream.of(queues), Stream.of(more)).toArray(String[]::new)).start();
  }

  /** Rules that each match every user. */
  private static String json(String... rules) {
    return Stream.of(rules).map(it -> "{'type':'user','matches':'*'," + it + "}")
        .collect(Collectors.joining(",", "mapping-rule-json={'rules':[", "]}")).replace('\'', '"');
  }

  /** Each app is {@code USER:QUEUE}. */
  private static List<String> submit(Cluster cluster, String... apps) throws Exception {
    List<String> queues = new ArrayList<>();
    for (String app : apps) {
      queues.add(cluster.tryToSubmit(app.split(":")[0], app.split(":")[1]));
    }
    return queues;
  }
}
