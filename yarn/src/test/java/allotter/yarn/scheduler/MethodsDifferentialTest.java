package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.thirdparty.com.google.common.util.concurrent.SettableFuture;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationResourceUsageReport;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.api.records.QueueInfo;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNodeReport;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.YarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.QueueEntitlement;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.ContainerExpiredSchedulerEvent;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Calls every method of {@link YarnScheduler} on ours and on the stock one, and compares the answers. */
class MethodsDifferentialTest {
  private static final List<String> QUEUES = List.of("root", "a", "root.a", "root.p", "root.p.x", "root.p.none", "none");

  /** The only calls whose answers may differ, with the stock scheduler's and ours. */
  private static final Map<Scheduler, Map<String, List<String>>> DIFFERENCES = Map.of(
      Scheduler.ALLOTTER_FAIR, Map.of("path", List.of("null", "root.a"), "remove a parent", List.of("done", "refused")),
      Scheduler.ALLOTTER_CAPACITY, Map.of());

  private final Set<String> called = new TreeSet<>();
  private Map<String, String> answers;

  @ParameterizedTest
  @EnumSource(value = Scheduler.class, names = {"ALLOTTER_FAIR", "ALLOTTER_CAPACITY"})
  void everyMethodAnswersAsTheStockSchedulersDoes(Scheduler ours, @TempDir Path one, @TempDir Path other) throws Exception {
    Map<String, String> ofStock = play(ours.stock(), one);
    Map<String, List<String>> differences = new TreeMap<>();
    play(ours, other).forEach((call, answer) -> {
      if (!answer.equals(ofStock.get(call))) {
        differences.put(call, List.of(ofStock.get(call), answer));
      }
    });
    assertEquals(new TreeMap<>(DIFFERENCES.get(ours)), differences);
    assertEquals(Stream.of(YarnScheduler.class.getMethods()).map(Method::getName).collect(Collectors.toCollection(TreeSet::new)),
        called);
  }

  private Map<String, String> play(Scheduler scheduler, Path folder) throws Exception {
    answers = new LinkedHashMap<>();
    var files = new Cluster(folder, scheduler).withAcls().set("yarn.cluster.max-application-priority=5").writeQueues(
        "<queueMaxAMShareDefault>-1</queueMaxAMShareDefault><queue name='root'><aclSubmitApps> </aclSubmitApps>"
            + "<aclAdministerApps> ops</aclAdministerApps><queue name='a'><aclSubmitApps>ann</aclSubmitApps>"
            + "<maxContainerAllocation>4096 mb, 4 vcores</maxContainerAllocation></queue>"
            + "<queue name='p'><aclSubmitApps>bob</aclSubmitApps><queue name='x'/></queue></queue>",
        "root.queues=a,p", "root.a.capacity=50", "root.p.capacity=50", "root.p.queues=x", "root.p.x.capacity=100",
        "resource-calculator=" + DominantResourceCalculator.class.getName(), "root.acl_submit_applications= ",
        "root.acl_administer_queue= ops", "root.a.acl_submit_applications=ann", "root.p.acl_submit_applications=bob",
        "root.a.maximum-allocation-mb=4096", "root.p.maximum-allocation-mb=6144", "root.a.default-application-priority=2",
        "root.a.maximum-application-lifetime=600", "maximum-am-resource-percent=1");
    try (var cluster = files.start()) {
      FakeNode node = cluster.addNode(gb(16));
      Master app = cluster.master(cluster.submit("ann", "a", Cluster.managed(gb(1))), 1).ask(1, gb(2)).awaitHeld(1);
      app.ask(2, ContainerRequest.newBuilder().capability(gb(1)).nodes(new String[] {"127.0.0.2"}).relaxLocality(false)).beat();
      YarnScheduler target = cluster.context().getScheduler();
      // The FairScheduler works its shares out on a timer, as ours does its metrics.
      ((AbstractYarnScheduler<?, ?>) target).update();
      var calls = (YarnScheduler) Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {YarnScheduler.class},
          (proxy, method, arguments) -> {
            called.add(method.getName());
            try {
              return method.invoke(target, arguments);
            } catch (InvocationTargetException error) {
              throw error.getCause();
            }
          });
      askAboutTheCluster(calls, node);
      for (String queue : QUEUES) {
        askAboutAQueue(calls, queue, app.app);
      }
      askAboutAnApp(calls, app);
      change(calls, cluster, app);
    }
    return answers;
  }

  private void askAboutTheCluster(YarnScheduler calls, FakeNode node) {
    note("sizes", () -> List.of(calls.getClusterResource(), calls.getMinimumResourceCapability(),
        calls.getMaximumResourceCapability(), calls.getNumClusterNodes(), calls.getSchedulingResourceTypes()));
    note("calculator", () -> calls.getResourceCalculator().getClass().getSimpleName());
    for (Resource size : List.of(Resource.newInstance(1, 0), Resource.newInstance(1500, 3), gb(99))) {
      note("normalized " + size, () -> calls.getNormalizedResource(size, gb(4)));
    }
    note("node", () -> {
      SchedulerNodeReport report = calls.getNodeReport(node.id);
      return List.of(report.getUsedResource(), report.getAvailableResource(), report.getNumContainers(),
          calls.getSchedulerNode(node.id).getTotalResource());
    });
    note("unknown node", () -> calls.getNodeReport(NodeId.newInstance("none", 1)));
    note("root metrics", () -> {
      QueueMetrics it = calls.getRootQueueMetrics();
      return List.of(it.getAllocatedResources(), it.getAvailableMB(), it.getAvailableVirtualCores(), it.getPendingResources(),
          it.getAppsRunning(), it.getAppsPending(), it.getAppsSubmitted(), it.getActiveApps(), it.getAllocatedContainers());
    });
    for (String user : List.of("ann", "bob", "boss")) {
      note("acls of " + user, () -> Cluster.as(Cluster.user(user), calls::getQueueUserAclInfo).stream()
          .map(it -> it.getQueueName() + it.getUserAcls()).sorted().toList());
    }
    note("path", () -> calls.getQueueInfo("a", false, false).getQueuePath());
    note("plans", calls::getPlanQueues);
  }

  private void askAboutAQueue(YarnScheduler calls, String queue, ApplicationId app) {
    note("info " + queue, () -> {
      QueueInfo it = calls.getQueueInfo(queue, true, false);
      return Arrays.asList(it.getQueueName(), it.getQueueState(), it.getCapacity(), it.getCurrentCapacity(),
          it.getChildQueues().size(), it.getDefaultNodeLabelExpression(), it.getQueueStatistics().getAllocatedMemoryMB(),
          it.getQueueStatistics().getPendingContainers());
    });
    note("largest " + queue, () -> calls.getMaximumResourceCapability(queue));
    note("apps " + queue, () -> calls.getAppsInQueue(queue) == null ? null : calls.getAppsInQueue(queue).size());
    note("lifetime " + queue, () -> calls.getMaximumApplicationLifetime(queue));
    for (String user : List.of("ann", "bob", "boss")) {
      for (QueueACL acl : QueueACL.values()) {
        note(user + " " + acl + " " + queue, () -> calls.checkAccess(Cluster.user(user), acl, queue));
      }
    }
    run("may move to " + queue, () -> calls.preValidateMoveApplication(app, queue));
  }

  private void askAboutAnApp(YarnScheduler calls, Master app) {
    ApplicationAttemptId known = app.own.getId().getApplicationAttemptId();
    for (ApplicationAttemptId id : List.of(known, ApplicationAttemptId.newInstance(ApplicationId.newInstance(1, 1), 1))) {
      String which = id == known ? "" : " of an unknown app";
      note("containers" + which, () -> calls.getSchedulerAppInfo(id).getLiveContainers().size());
      note("usage" + which, () -> {
        ApplicationResourceUsageReport it = calls.getAppResourceUsageReport(id);
        return List.of(it.getUsedResources(), it.getNumUsedContainers(), it.getQueueUsagePercentage(), it.getClusterUsagePercentage());
      });
      note("pending" + which, () -> calls.getPendingResourceRequestsForAttempt(id).stream()
          .filter(it -> it.getNumContainers() > 0 && it.getResourceName().equals(ResourceRequest.ANY))
          .map(it -> List.of(it.getCapability(), it.getNumContainers(), it.getPriority())).toList());
      note("constrained" + which, () -> calls.getPendingSchedulingRequestsForAttempt(id));
      note("transferred" + which, () -> calls.getTransferredContainers(id).size());
      note("container" + which, () -> calls.getRMContainer(ContainerId.newContainerId(id, 1)).getQueueName());
      note("headroom" + which, () -> calls.allocate(id, List.of(), null, List.of(), null, null, new ContainerUpdates())
          .getResourceLimit());
    }
    for (Integer wanted : Arrays.asList(null, -1, 3, 9)) {
      note("priority " + wanted, () -> calls.checkAndGetApplicationPriority(wanted == null ? null : Priority.newInstance(wanted),
          Cluster.user("ann"), "root.a", app.app));
      note("lifetime of " + wanted, () -> calls.checkAndGetApplicationLifetime("root.a", wanted == null ? 9999 : wanted, null));
    }
  }

  private void change(YarnScheduler calls, Cluster cluster, Master app) throws Exception {
    var higher = new Configuration(false);
    higher.setInt(YarnConfiguration.MAX_CLUSTER_LEVEL_APPLICATION_PRIORITY, 7);
    calls.setClusterMaxPriority(higher);
    note("cap", calls::getMaxClusterLevelAppPriority);
    note("new priority", () -> calls.updateApplicationPriority(Priority.newInstance(9), app.app, SettableFuture.create(),
        Cluster.user("ann")));
    calls.handle(new ContainerExpiredSchedulerEvent(app.held.get(0).getId()));
    await(1, () -> app.beat().exits.size());
    note("expired", () -> app.exits.values());
    note("move to a parent", () -> calls.moveApplication(app.app, "root.p"));
    note("move", () -> calls.moveApplication(app.app, "root.p.x"));
    run("move all to none", () -> calls.moveAllApps("root.p.x", "none"));
    calls.moveAllApps("root.p.x", "root.a");
    await(1, () -> calls.getAppsInQueue("root.a").size());
    run("kill all in none", () -> calls.killAllAppsInQueue("none"));
    calls.killAllAppsInQueue("root");
    await(YarnApplicationState.KILLED, () -> cluster.report(app.app).getYarnApplicationState());
    // Only the reservation system makes these calls.
    run("add a queue", () -> calls.addQueue(null));
    run("entitle none", () -> calls.setEntitlement("none", new QueueEntitlement(0.5f, 1)));
    run("remove a parent", () -> calls.removeQueue("root.p"));
  }

  /** Messages are each scheduler's own, so only the kind of an exception counts. */
  private void note(String call, Callable<?> answer) {
    try {
      answers.put(call, String.valueOf(answer.call()));
    } catch (Exception error) {
      answers.put(call, error instanceof YarnException ? "refused" : error.getClass().getSimpleName());
    }
  }

  private interface Action {
    void run() throws Exception;
  }

  private void run(String call, Action action) {
    note(call, () -> {
      action.run();
      return "done";
    });
  }
}
