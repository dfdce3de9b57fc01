package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static allotter.yarn.scheduler.Cluster.await;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.hadoop.security.GroupMappingServiceProvider;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.api.records.QueueUserACLInfo;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.security.AccessRequest;
import org.apache.hadoop.yarn.security.AccessType;
import org.apache.hadoop.yarn.security.ConfiguredYarnAuthorizer;
import org.apache.hadoop.yarn.security.Permission;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshClusterMaxPriorityRequest;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceScheduler;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Nobody gets in whom YARN keeps out, and the reverse. */
@ExtendWith(StockOnRequest.class)
class AccessDifferentialTest {
  private static final String REFUSED = Cluster.REFUSED;

  @TempDir
  Path folder;

  /** Lets only {@code bob} do anything in a queue, and keeps what it is told and asked. */
  public static final class OnlyBob extends ConfiguredYarnAuthorizer {
    static final List<AccessRequest> ASKED = new CopyOnWriteArrayList<>();
    static final Map<String, Permission> TOLD = new ConcurrentHashMap<>();

    @Override
    public boolean checkPermission(AccessRequest request) {
      ASKED.add(request);
      return request.getUser().getShortUserName().equals("bob");
    }

    @Override
    public void setPermission(List<Permission> permissions, UserGroupInformation user) {
      permissions.forEach(it -> TOLD.put(it.getTarget().getName(), it));
    }
  }

  /** As Hadoop's mappings of netgroups, it knows only of those that an ACL has named. */
  public static final class Netgroups implements GroupMappingServiceProvider {
    private final Set<String> named = ConcurrentHashMap.newKeySet();

    @Override
    public List<String> getGroups(String user) {
      return user.equals("carol") && named.contains("@lab") ? List.of("guests", "@lab") : List.of("guests");
    }

    @Override
    public void cacheGroupsAdd(List<String> groups) {
      named.addAll(groups);
    }

    @Override
    public void cacheGroupsRefresh() {}
  }

  @Scheduler.OnAll
  void theProviderDecidesAndIsToldTheAcls(Scheduler scheduler) throws Exception {
    OnlyBob.TOLD.clear();
    var files = new Cluster(folder, scheduler).writeClosedLeaves("ann").withAcls();
    try (var cluster = files.set("yarn.authorization-provider=" + OnlyBob.class.getName()).start()) {
      assertEquals(REFUSED, cluster.tryToSubmit("ann", "a"));
      ApplicationId app = cluster.submit("bob", "a", it -> it.setApplicationName("report"));
      assertTrue(OnlyBob.TOLD.get("root.a").getAcls().get(AccessType.SUBMIT_APP).isUserAllowed(Cluster.user("ann")));
      assertRefused("boss", () -> cluster.client("boss").killApplication(app));
      for (String user : List.of("bob", "boss")) {
        AccessRequest asked = OnlyBob.ASKED.stream().filter(it -> it.getUser().getShortUserName().equals(user))
            .filter(it -> it.getRemoteAddress() != null).reduce((first, second) -> second).orElseThrow();
        assertEquals(List.of("root.a", Cluster.LOOPBACK), List.of(asked.getEntity().getName(), asked.getRemoteAddress()));
        assertEquals(scheduler.isCapacity() ? app + " report" : "null null", asked.getAppId() + " " + asked.getAppName());
      }
    }
  }

  @Scheduler.OnAll
  void withAclsOffTheQueuesStillAnswerAndAnybodyMayMoveAnApp(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeClosedLeaves("ann").start()) {
      ResourceScheduler direct = cluster.context().getScheduler();
      assertTrue(direct.checkAccess(Cluster.user("ann"), QueueACL.SUBMIT_APPLICATIONS, "a"));
      assertFalse(direct.checkAccess(Cluster.user("bob"), QueueACL.SUBMIT_APPLICATIONS, "a"));
      assertEquals(scheduler.isCapacity() ? "root.a" : REFUSED, cluster.tryToSubmit("bob", "a"));
      Master app = cluster.run("a");
      cluster.client("bob").moveApplicationAcrossQueues(app.app, "b");
      assertEquals("root.b", cluster.report(app.app).getQueue());
    }
  }

  @Scheduler.OnAll
  void anAclCanNameTheRealUser(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).writeClosedLeaves("~hive").withAcls();
    try (var cluster = files.write("core-site.xml", "hadoop.proxyuser.hive.users=*", "hadoop.proxyuser.hive.hosts=*").start()) {
      assertTrue(cluster.context().getScheduler().checkAccess(Cluster.user("ann via hive"), QueueACL.SUBMIT_APPLICATIONS, "a"));
      // The FairScheduler's second check has lost the real user.
      assertEquals(scheduler.isCapacity() ? "root.a" : REFUSED, cluster.tryToSubmit("ann via hive", "a"));
      assertEquals(REFUSED, cluster.tryToSubmit("ann", "a"));
      assertEquals(REFUSED, cluster.tryToSubmit("hive", "a"));
    }
  }

  @Scheduler.OnAll
  void anAclCanNameANetgroup(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).writeClosedLeaves(" @lab").withAcls();
    try (var cluster = files.set("hadoop.security.group.mapping=" + Netgroups.class.getName()).start()) {
      assertEquals("root.a", cluster.tryToSubmit("carol", "a"));
      assertEquals(REFUSED, cluster.tryToSubmit("dave", "a"));
    }
  }

  @Scheduler.OnAll
  void aMoveNeedsTheCallerInTheTargetsAclAndNotTheOwner(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeClosedLeaves("ann").withAcls().start()) {
      Master app = cluster.run("a");
      assertRefused("cannot submit", () -> cluster.client("ann").moveApplicationAcrossQueues(app.app, "b"));
      assertRefused("cannot submit", () -> cluster.client("boss").moveApplicationAcrossQueues(app.app, "a.missing"));
      cluster.client("boss").moveApplicationAcrossQueues(app.app, "b");
      assertEquals("root.b", cluster.report(app.app).getQueue());
    }
  }

  @Scheduler.OnAll
  void anAdministratorMaySubmitAndKillAndOthersMayNot(Scheduler scheduler) throws Exception {
    try (var cluster = new Cluster(folder, scheduler).writeClosedLeaves("ann").withAcls().start()) {
      assertEquals(List.of("root.a", "root.a", REFUSED),
          List.of(cluster.tryToSubmit("ann", "a"), cluster.tryToSubmit("boss", "a"), cluster.tryToSubmit("bob", "a")));
      Map<String, List<QueueACL>> ofBoss = cluster.client("boss").getQueueAclsInfo().stream()
          .collect(Collectors.toMap(QueueUserACLInfo::getQueueName, QueueUserACLInfo::getUserAcls));
      assertEquals(List.of(QueueACL.ADMINISTER_QUEUE), ofBoss.get("root.a"));
      Master app = cluster.run("a");
      assertRefused("bob", () -> cluster.client("bob").killApplication(app.app));
      cluster.client("boss").killApplication(app.app);

      cluster.writeClosedLeaves("bob").refreshQueues();
      assertEquals(List.of(REFUSED, "root.a"), List.of(cluster.tryToSubmit("ann", "a"), cluster.tryToSubmit("bob", "a")));
    }
  }

  @Scheduler.OnCapacity
  void aTemplatesAclAdmitsToACreatedQueue(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).withAcls().writeCapacities("root.queues=p,m", "root.acl_submit_applications= ",
        "root.acl_administer_queue= ", "root.p.capacity=1w", "root.p.auto-queue-creation-v2.enabled=true", "root.m.capacity=1w",
        "root.m.auto-create-child-queue.enabled=true", "root.m.leaf-queue-template.acl_submit_applications=ann",
        "root.*.auto-queue-creation-v2.leaf-template.acl_submit_applications=ann",
        "root.p.auto-queue-creation-v2.parent-template.acl_submit_applications=bob", "queue-mappings=g:staff:m.%user");
    try (var cluster = files.start()) {
      assertEquals(List.of(REFUSED, "root.p.x", REFUSED, "root.p.team.x", REFUSED, "root.m.ann"),
          List.of(cluster.tryToSubmit("bob", "root.p.x"), cluster.tryToSubmit("ann", "root.p.x"),
              cluster.tryToSubmit("boss", "root.p.team.x"), cluster.tryToSubmit("bob", "root.p.team.x"),
              cluster.tryToSubmit("bob", "default"), cluster.tryToSubmit("ann", "default")));
      // Until a refresh, the CapacityScheduler's provider knows nothing of a queue that has been created.
      assertEquals(scheduler.isStock() ? REFUSED : "root.p.x", cluster.tryToSubmit("ann", "root.p.x"));
      cluster.refreshQueues();
      assertEquals(List.of(REFUSED, "root.p.x"),
          List.of(cluster.tryToSubmit("bob", "root.p.x"), cluster.tryToSubmit("ann", "root.p.x")));
    }
  }

  @Scheduler.OnCapacity
  void aPriorityAboveTheUsersAclIsRefused(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).withAcls().set("yarn.cluster.max-application-priority=10")
        .writeCapacities(Cluster.twoLeaves("root.a.acl_application_max_priority="
            + "[user=ann max_priority=3 default_priority=2][user=nobody group=ops max_priority=8 default_priority=1]"));
    try (var cluster = files.start()) {
      assertEquals(List.of("root.a", REFUSED, "root.a", REFUSED, REFUSED, "root.b"),
          List.of(cluster.tryToSubmit("ann", "a", priority(3)), cluster.tryToSubmit("ann", "a", priority(4)),
              cluster.tryToSubmit("boss", "a", priority(8)), cluster.tryToSubmit("boss", "a", priority(99)),
              cluster.tryToSubmit("bob", "a"), cluster.tryToSubmit("bob", "b", priority(99))));
      Master app = cluster.run("a");
      assertEquals(2, cluster.report(app.app).getPriority().getPriority());
      assertRefused("does not have permission", () -> cluster.client().updateApplicationPriority(app.app, Priority.newInstance(4)));
      assertEquals(7, cluster.client("boss").updateApplicationPriority(app.app, Priority.newInstance(7)).getPriority());
    }
  }

  @Scheduler.OnCapacity
  void theClustersCapOnPrioritiesCanBeRefreshed(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).writeTwoLeaves();
    try (var cluster = files.write("yarn-site.xml", "yarn.cluster.max-application-priority=9").start()) {
      cluster.write("yarn-site.xml", "yarn.cluster.max-application-priority=2");
      cluster.admin().refreshClusterMaxPriority(RefreshClusterMaxPriorityRequest.newInstance());
      assertEquals(2, cluster.report(cluster.submit("ann", "a", priority(5))).getPriority().getPriority());
    }
  }

  @Scheduler.OnCapacity
  void anAppIsEndedAtItsQueuesLifetime(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).set("yarn.resourcemanager.application-timeouts.monitor.interval-ms=100")
        .writeCapacities(Cluster.twoLeaves("root.maximum-application-lifetime=600", "root.default-application-lifetime=300",
            "root.a.maximum-application-lifetime=1"));
    try (var cluster = files.start()) {
      ResourceScheduler direct = cluster.context().getScheduler();
      assertEquals(List.of(300L, 400L, 600L, 1L), List.of(direct.checkAndGetApplicationLifetime("b", -1, null),
          direct.checkAndGetApplicationLifetime("b", 400, null), direct.checkAndGetApplicationLifetime("b", 900, null),
          direct.checkAndGetApplicationLifetime("a", -1, null)));
      ApplicationId app = cluster.submit("ann", "a", it -> {});
      await(YarnApplicationState.KILLED, () -> cluster.report(app).getYarnApplicationState());
    }
  }

  private static Consumer<ApplicationSubmissionContext> priority(int priority) {
    return app -> app.setPriority(Priority.newInstance(priority));
  }
}
