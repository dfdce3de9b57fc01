package allotter.yarn.scheduler;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.ipc.RPC;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.Groups;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ExitUtil;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.QueueStatistics;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.YarnAuthorizationProvider;
import org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocol;
import org.apache.hadoop.yarn.server.api.protocolrecords.AddToClusterNodeLabelsRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshQueuesRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.ReplaceLabelsOnNodeRequest;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.FileSystemRMStateStore;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;
import org.junit.jupiter.api.function.Executable;

/**
 * A real ResourceManager on loopback, with Allotter or a stock scheduler. Clients reach it over RPC. Its
 * nodes are real NodeManagers or, more cheaply, {@link FakeNode}s.
 */
final class Cluster implements AutoCloseable {
  static final String LOOPBACK = "127.0.0.1";
  static final String AUTOCORRECT = YarnConfiguration.RM_SCHEDULER_AUTOCORRECT_CONTAINER_ALLOCATION;
  static final String NO_PORTS = "yarn.scheduler.include-port-in-node-name=false";
  static final String REFUSED = "refused";
  static final List<String> SERVICES = List.of("", "scheduler.", "resource-tracker.", "admin.", "webapp.", "webapp.https.");
  private static final long PATIENCE_MILLIS = 60_000;
  private static final Set<Integer> PORTS = new HashSet<>();

  final YarnConfiguration conf = new YarnConfiguration();
  final Path folder;
  final Path queueFile;
  final Scheduler scheduler;
  private final Map<String, YarnClient> clients = new HashMap<>();
  private final Map<String, UserGroupInformation> logins = new HashMap<>();
  private final Deque<AutoCloseable> toClose = new ArrayDeque<>();
  private boolean isReal;
  private boolean hasWeb;
  private int nodeManagers;
  private ResourceManager manager;

  /** The folder is its class path, as a conf folder is. */
  Cluster(Path folder, Scheduler scheduler) throws IOException {
    ExitUtil.disableSystemExit();
    DefaultMetricsSystem.setMiniClusterMode(true);
    this.folder = folder;
    this.scheduler = scheduler;
    queueFile = folder.resolve(scheduler.isCapacity() ? "capacity-scheduler.xml" : "fair-scheduler.xml");
    conf.setClassLoader(new URLClassLoader(new URL[] {folder.toUri().toURL()}, getClass().getClassLoader()));
    Thread.currentThread().setContextClassLoader(conf.getClassLoader());
    conf.set("yarn.resourcemanager.hostname", LOOPBACK);
    conf.set("yarn.nodemanager.hostname", LOOPBACK);
    for (String service : SERVICES) {
      conf.set("yarn.resourcemanager." + service + "address", LOOPBACK + ":" + freePort());
    }
    set("yarn.resourcemanager.scheduler.class=" + scheduler.type.getName(),
        "hadoop.tmp.dir=" + folder,
        "hadoop.user.group.static.mapping.overrides=ann=staff;bob=staff;boss=ops;hive=services",
        "yarn.node-attribute.fs-store.root-dir=" + folder.resolve("attributes").toUri(),
        "yarn.node-labels.fs-store.root-dir=" + folder.resolve("labels").toUri(),
        "yarn.scheduler.include-port-in-node-name=true",
        // Without it a master can get more than it wants, by a race that would spoil exact counts.
        AUTOCORRECT + "=true",
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=100",
        "yarn.scheduler.skip.node.multiplier=20",
        "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms=0",
        "yarn.resourcemanager.connect.retry-interval.ms=100",
        "yarn.resourcemanager.connect.max-wait.ms=" + PATIENCE_MILLIS,
        "ipc.client.connect.retry.interval=100",
        "yarn.client.application-client-protocol.poll-interval-ms=10");
    for (String service : List.of("client", "scheduler.client", "resource-tracker.client", "amlauncher")) {
      conf.setInt("yarn.resourcemanager." + service + ".thread-count", 2);
    }
  }

  /** With these elements in {@code fair-scheduler.xml}. */
  static Cluster fair(Path folder, String allocations) throws IOException {
    return new Cluster(folder, Scheduler.ALLOTTER_FAIR).writeAllocations(allocations);
  }

  /** With these {@code key=value} pairs in {@code capacity-scheduler.xml}, each after its usual prefix. */
  static Cluster capacity(Path folder, String... pairs) throws IOException {
    return new Cluster(folder, Scheduler.ALLOTTER_CAPACITY).writeCapacities(pairs);
  }

  /** Writes whichever of the two its scheduler reads. */
  Cluster writeQueues(String allocations, String... capacities) throws IOException {
    return scheduler.isCapacity() ? writeCapacities(capacities) : writeAllocations(allocations);
  }

  /** The leaves {@code a} and {@code b}, with equal shares and no limit on masters or users. */
  Cluster writeTwoLeaves() throws IOException {
    return writeQueues("<queueMaxAMShareDefault>-1</queueMaxAMShareDefault><queue name='a'/><queue name='b'/>",
        twoLeaves());
  }

  static String[] twoLeaves(String... more) {
    return Stream.concat(Stream.of("root.queues=a,b", "root.a.capacity=50", "root.b.capacity=50",
        "maximum-am-resource-percent=1", "user-limit-factor=9"), Stream.of(more)).toArray(String[]::new);
  }

  /**
   * Both ACLs of the root are closed, {@code submitters} may use {@code a}, and {@code ops} administer it.
   * Only {@code boss} may use {@code b}.
   */
  Cluster writeClosedLeaves(String submitters) throws IOException {
    return writeQueues("<queue name='root'><aclSubmitApps> </aclSubmitApps><aclAdministerApps> </aclAdministerApps>"
        + "<queue name='a'><aclSubmitApps>" + submitters + "</aclSubmitApps><aclAdministerApps> ops</aclAdministerApps></queue>"
        + "<queue name='b'><aclSubmitApps>boss</aclSubmitApps></queue></queue>",
        twoLeaves("root.acl_submit_applications= ", "root.acl_administer_queue= ", "root.a.acl_submit_applications=" + submitters,
            "root.a.acl_administer_queue= ops", "root.b.acl_submit_applications=boss"));
  }

  /** Only the user who runs the tests is an administrator. */
  Cluster withAcls() {
    return set("yarn.acl.enable=true", "yarn.admin.acl=" + System.getProperty("user.name"));
  }

  /** A NodeManager in the same JVM would take the web UI over. */
  Cluster withWeb() {
    hasWeb = true;
    return this;
  }

  URI page(String path) {
    return URI.create("http://" + conf.get(YarnConfiguration.RM_WEBAPP_ADDRESS) + path);
  }

  /** A null body sends none. */
  HttpResponse<String> call(String method, String path, String type, String body) throws Exception {
    var request = HttpRequest.newBuilder(page(path)).header("Accept", type).header("Content-Type", type)
        .method(method, body == null ? HttpRequest.BodyPublishers.noBody() : HttpRequest.BodyPublishers.ofString(body));
    return HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1)
        .build().send(request.build(), HttpResponse.BodyHandlers.ofString());
  }

  Cluster withRecovery() {
    return set("yarn.resourcemanager.recovery.enabled=true",
        "yarn.resourcemanager.store.class=" + FileSystemRMStateStore.class.getName(),
        "yarn.resourcemanager.fs.state-store.uri=" + folder.resolve("state").toUri());
  }

  /** It starts as the standby of two, and is made active by hand. */
  Cluster withManualFailover() throws IOException {
    set("yarn.resourcemanager.ha.enabled=true", "yarn.resourcemanager.ha.automatic-failover.enabled=false",
        "yarn.resourcemanager.cluster-id=test", "yarn.resourcemanager.ha.rm-ids=one,two", "yarn.resourcemanager.ha.id=one");
    for (String service : SERVICES) {
      String key = "yarn.resourcemanager." + service + "address";
      set(key + ".one=" + conf.get(key), key + ".two=" + LOOPBACK + ":" + freePort());
    }
    return this;
  }

  /** Writes a file of properties, such as {@code yarn-site.xml}, beside the queue file. */
  Cluster write(String name, String... pairs) throws IOException {
    Files.writeString(folder.resolve(name), properties("", pairs));
    conf.reloadConfiguration();
    return this;
  }

  Cluster writeAllocations(String allocations) throws IOException {
    Files.writeString(queueFile, "<allocations>\n" + allocations + "\n</allocations>");
    return this;
  }

  Cluster writeCapacities(String... pairs) throws IOException {
    Files.writeString(queueFile, properties("yarn.scheduler.capacity.", pairs));
    return this;
  }

  static String properties(String prefix, String... pairs) {
    var xml = new StringBuilder("<configuration>\n");
    for (String pair : pairs) {
      xml.append("<property><name>" + prefix + pair.replaceFirst("=", "</name><value>") + "</value></property>\n");
    }
    return xml + "</configuration>";
  }

  Cluster set(String... pairs) {
    for (String pair : pairs) {
      conf.set(pair.substring(0, pair.indexOf('=')), pair.substring(pair.indexOf('=') + 1));
    }
    return this;
  }

  /** For fake nodes: masters are said to be launched. */
  Cluster start() {
    QueueMetrics.clearQueueMetrics();
    YarnAuthorizationProvider.destroy();
    Groups.getUserToGroupsMappingServiceWithLoadedConfiguration(conf);
    ResourceUtils.resetResourceTypes(conf);
    manager = isReal ? new ResourceManager() : new FakeNode.Manager(hasWeb);
    manager.init(new YarnConfiguration(conf));
    manager.start();
    return this;
  }

  /** With real NodeManagers of this many GB and vcores each. */
  Cluster startReal(int nodes, int size) throws Exception {
    isReal = true;
    return start().startNodeManagers(nodes, size);
  }

  Cluster startNodeManagers(int nodes, int size) throws Exception {
    int first = nodeManagers;
    nodeManagers += nodes;
    for (int i = first; i < nodeManagers; i++) {
      var own = new YarnConfiguration(conf);
      for (String service : List.of("", "localizer.", "collector-service.", "webapp.", "webapp.https.", "amrmproxy.")) {
        own.set("yarn.nodemanager." + service + "address", LOOPBACK + ":" + freePort());
      }
      for (String kind : List.of("local-dirs", "log-dirs", "remote-app-log-dir")) {
        own.set("yarn.nodemanager." + kind, folder.resolve(kind + i).toString());
      }
      for (String check : List.of("disk-health-checker.enable", "vmem-check-enabled", "container-monitor.enabled")) {
        own.setBoolean("yarn.nodemanager." + check, false);
      }
      own.setInt(YarnConfiguration.NM_PMEM_MB, 1024 * size);
      own.setInt(YarnConfiguration.NM_VCORES, size);
      // With their defaults, a NodeManager takes 17 s to stop.
      own.setInt(YarnConfiguration.NM_LOG_RETAIN_SECONDS, 0);
      own.setInt(YarnConfiguration.NM_PROCESS_KILL_WAIT_MS, 1000);
      NodeManager node = closeLater(new NodeManager());
      node.init(own);
      node.start();
    }
    await(nodeManagers, () -> client().getNodeReports(NodeState.RUNNING).size());
    return this;
  }

  /** Stops the ResourceManager and the fake nodes, and starts another on the same addresses. */
  void restart() {
    toClose.stream().filter(FakeNode.class::isInstance).forEach(it -> ((FakeNode) it).close());
    manager.stop();
    start();
  }

  void makeActive() throws IOException {
    context().getRMAdminService().transitionToActive(new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER));
  }

  void makeStandby() throws IOException {
    context().getRMAdminService().transitionToStandby(new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER));
  }

  void refreshQueues() throws Exception {
    admin().refreshQueues(RefreshQueuesRequest.newInstance());
  }

  /** The FairScheduler only logs what it refuses. */
  void refreshQueuesInVain() throws Exception {
    if (scheduler == Scheduler.FAIR) {
      refreshQueues();
    } else {
      assertThrows(YarnException.class, this::refreshQueues);
    }
  }

  void addLabels(String... labels) throws Exception {
    admin().addToClusterNodeLabels(
        AddToClusterNodeLabelsRequest.newInstance(Stream.of(labels).map(NodeLabel::newInstance).toList()));
  }

  void label(FakeNode node, String label) throws Exception {
    admin().replaceLabelsOnNode(ReplaceLabelsOnNodeRequest.newInstance(Map.of(node.id, Set.of(label))));
    if (!(context().getScheduler() instanceof AllotterFairScheduler)) {
      await(label, () -> context().getScheduler().getSchedulerNode(node.id).getPartition());
    }
  }

  RMContext context() {
    return manager.getRMContext();
  }

  FakeNode addNode(Resource size) throws Exception {
    return addNode(LOOPBACK, size);
  }

  /** The host is an address of the loopback network. */
  FakeNode addNode(String host, Resource size) throws Exception {
    int before = context().getScheduler().getNumClusterNodes();
    FakeNode node = closeLater(new FakeNode(context().getResourceTrackerService(), host, size));
    await(before + 1, () -> context().getScheduler().getNumClusterNodes());
    return node;
  }

  YarnClient client() throws Exception {
    return client("ann");
  }

  /** As {@code "ann"}, or {@code "ann via hive"} for a user whom another stands in for. */
  static UserGroupInformation user(String name) {
    String[] names = name.split(" via ");
    return names.length == 1 ? UserGroupInformation.createRemoteUser(name)
        : UserGroupInformation.createProxyUser(names[0], UserGroupInformation.createRemoteUser(names[1]));
  }

  /** From here on, the calls in this user's name carry this login. */
  void logIn(String user, UserGroupInformation login) {
    logins.put(user, login);
  }

  YarnClient client(String user) throws Exception {
    if (!clients.containsKey(user)) {
      clients.put(user, as(logins.getOrDefault(user, user(user)), () -> {
        YarnClient client = closeLater(YarnClient.createYarnClient());
        client.init(conf);
        client.start();
        return client;
      }));
    }
    return clients.get(user);
  }

  ResourceManagerAdministrationProtocol admin() throws IOException {
    var admin = ClientRMProxy.createRMProxy(conf, ResourceManagerAdministrationProtocol.class);
    toClose.push(() -> RPC.stopProxy(admin));
    return admin;
  }

  /** Its master is unmanaged unless {@code change} says otherwise. */
  ApplicationId submit(String user, String queue, Consumer<ApplicationSubmissionContext> change) throws Exception {
    ApplicationSubmissionContext app = client(user).createApplication().getApplicationSubmissionContext();
    app.setQueue(queue);
    app.setUnmanagedAM(true);
    app.setAMContainerSpec(ContainerLaunchContext.newInstance(null, null, null, null, null, null));
    change.accept(app);
    return client(user).submitApplication(app);
  }

  /** The full path of the leaf in which the app is accepted, or {@link #REFUSED}. */
  String tryToSubmit(String user, String queue, Consumer<ApplicationSubmissionContext> change) throws Exception {
    ApplicationId app;
    try {
      app = submit(user, queue, change);
    } catch (YarnException refusal) {
      return REFUSED;
    }
    // The client returns at any state after SUBMITTED.
    RMApp source = context().getRMApps().get(app);
    return source.getState() == RMAppState.ACCEPTED ? source.getQueue() : REFUSED;
  }

  String tryToSubmit(String user, String queue) throws Exception {
    return tryToSubmit(user, queue, app -> {});
  }

  static Consumer<ApplicationSubmissionContext> managed(Resource master) {
    return app -> {
      app.setUnmanagedAM(false);
      app.setResource(master);
    };
  }

  /** A new app of ann's, whose unmanaged master has registered. */
  Master run(String queue) throws Exception {
    return master(submit("ann", queue, app -> {}), 1);
  }

  Master master(ApplicationId app, int attempt) throws Exception {
    return closeLater(new Master(this, app, attempt));
  }

  ApplicationReport report(ApplicationId app) throws Exception {
    return client().getApplicationReport(app);
  }

  QueueStatistics statistics(String queue) throws Exception {
    return client().getQueueInfo(queue).getQueueStatistics();
  }

  /** So many GB, with as many vcores. */
  static Resource gb(int amount) {
    return Resource.newInstance(1024L * amount, amount);
  }

  static <T> void await(T expected, Callable<T> actual) throws Exception {
    long deadline = System.currentTimeMillis() + PATIENCE_MILLIS;
    T last = actual.call();
    for (; !Objects.equals(expected, last) && System.currentTimeMillis() < deadline; last = actual.call()) {
      Thread.sleep(20);
    }
    assertEquals(expected, last);
  }

  static void assertRefused(String cause, Executable call) {
    String message = assertThrows(Exception.class, call).getMessage();
    assertTrue(message.contains(cause), message);
  }

  static <T> T as(UserGroupInformation user, PrivilegedExceptionAction<T> action) throws Exception {
    return user.doAs(action);
  }

  static synchronized int freePort() throws IOException {
    try (var socket = new ServerSocket(0, 1, InetAddress.getByName(LOOPBACK))) {
      return PORTS.add(socket.getLocalPort()) ? socket.getLocalPort() : freePort();
    }
  }

  <T extends AutoCloseable> T closeLater(T resource) {
    toClose.push(resource);
    return resource;
  }

  @Override
  public void close() {
    try {
      while (!toClose.isEmpty()) {
        toClose.pop().close();
      }
    } catch (Exception error) {
      throw new IllegalStateException(error);
    } finally {
      if (manager != null) {
        manager.stop();
      }
      Thread.currentThread().setContextClassLoader(getClass().getClassLoader());
    }
  }
}
