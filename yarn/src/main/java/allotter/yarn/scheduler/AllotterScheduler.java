package allotter.yarn.scheduler;

import allotter.yarn.scheduler.web.QueueView;
import allotter.yarn.scheduler.web.SchedulerPage;
import allotter.yarn.scheduler.web.SchedulerServices;
import allotter.yarn.scheduler.web.Source;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.thirdparty.com.google.common.util.concurrent.SettableFuture;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.api.records.QueueInfo;
import org.apache.hadoop.yarn.api.records.QueueUserACLInfo;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.SchedulingRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.SchedulerInvalidResourceRequestException;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.exceptions.YarnRuntimeException;
import org.apache.hadoop.yarn.proto.YarnServiceProtos.SchedulerResourceTypes;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.RMStateStore.RMState;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.records.ApplicationStateData;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.Allocation;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerUtils;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEvent;
import org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;
import org.apache.hadoop.yarn.util.resource.ResourceCalculator;
import org.apache.hadoop.yarn.util.resource.Resources;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The ResourceManager's scheduler. The engine decides, and this keeps YARN's records of it. YARN itself
 * grants opportunistic containers, and picks the victims on a node that has shrunk.
 *
 * <p>One lock covers the engine and the records. An attempt's own lock is taken after it, never before.
 */
abstract class AllotterScheduler extends AbstractYarnScheduler<HostedAttempt, HostedNode> implements Source {
  private static final Logger LOG = LoggerFactory.getLogger(AllotterScheduler.class);
  private static final ResourceCalculator DOMINANT = new DominantResourceCalculator();
  private static final long UPDATE_MILLIS = 1000;

  interface Work<T, E extends Exception> {
    T run() throws E;
  }

  final boolean isCapacity;
  final Containers containers = new Containers(this);
  final Tallies tallies = new Tallies();
  volatile Engine engine;
  volatile Queues queues;
  Prefetch prefetch;
  Labels labels;
  Nodes nodes;
  Apps apps;
  volatile Settings settings;
  volatile QueueAccess access;
  private final Admission admission = new Admission(this);
  private Reloads reloads;
  private ResourceCalculator calculator;
  private boolean isGranting;
  private boolean discountsUnheard;

  AllotterScheduler(Class<?> type, boolean isCapacity) {
    super(type.getName());
    this.isCapacity = isCapacity;
  }

  abstract String queueFileName(Configuration conf);

  /** The queues in a mutable store, or null if they are in a file. Another ResourceManager may have changed them. */
  Configuration storedQueues(boolean mayHaveChanged) throws IOException {
    return null;
  }

  <T, E extends Exception> T locked(Work<T, E> work) throws E {
    writeLock.lock();
    try {
      return work.run();
    } finally {
      writeLock.unlock();
    }
  }

  Lock lock() {
    return writeLock;
  }

  /** For a change that can move the queues' shares. */
  private <T, E extends Exception> T changing(Work<T, E> change) throws E {
    return locked(() -> {
      T result = change.run();
      engine.pass();
      queues.outdate();
      queues.root().getMetrics().showRoomIn(unlabelledResource());
      return result;
    });
  }

  @Override
  public void setRMContext(RMContext context) {
    rmContext = context;
  }

  @Override
  public void serviceInit(Configuration conf) throws Exception {
    applications = new ConcurrentHashMap<>();
    updateInterval = UPDATE_MILLIS;
    minimumAllocation = getMinimumAllocation();
    discountsUnheard = conf.getBoolean(YarnConfiguration.RM_SCHEDULER_AUTOCORRECT_CONTAINER_ALLOCATION, false);
    prefetch = new Prefetch(this, rmContext);
    reloads = new Reloads(this, rmContext);
    reloads.start();
    rmContext.getQueuePlacementManager().updateRules(List.of(admission));
    AppAccess.install(this, rmContext, conf);
    conf.setIfUnset(YarnConfiguration.YARN_HTTP_WEBAPP_SCHEDULER_PAGE, SchedulerPage.class.getName());
    conf.setIfUnset(YarnConfiguration.YARN_WEBAPP_CUSTOM_WEBSERVICE_CLASS, SchedulerServices.class.getName());
    super.serviceInit(conf);
  }

  @Override
  public void serviceStop() throws Exception {
    try {
      super.serviceStop();
    } finally {
      if (engine != null) {
        locked(() -> {
          engine.close();
          return null;
        });
      }
    }
  }

  @Override
  public void reinitialize(Configuration refreshed, RMContext context) throws IOException {
    reloads.refresh(refreshed);
  }

  /** There must be no apps and no nodes yet. */
  void use(Engine started) {
    if (engine != null) {
      engine.close();
    }
    engine = started;
    calculator = isCapacity && !engine.enforcesOnlyMemory ? DOMINANT : new DefaultResourceCalculator();
    queues = new Queues(this, getConfig());
    labels = new Labels(engine, rmContext.getNodeLabelManager());
    nodes = new Nodes(this, rmContext);
    apps = new Apps(this, rmContext);
  }

  /** Once the engine has these settings. */
  void follow(Settings inForce) throws IOException {
    QueueAccess previous = access;
    access = new QueueAccess(getConfig(), inForce, engine.declared);
    settings = inForce;
    access.publish(previous);
    queues.refresh();
    refreshMaximumAllocation(inForce.largest());
    if (isCapacity) {
      // The labels' manager then refuses to remove one that a queue uses.
      rmContext.getNodeLabelManager().reinitializeQueueLabels(queues.labelsOf(access.declared()));
    }
  }

  /** The size of the nodes that the root's metrics cover. */
  Resource unlabelledResource() {
    return isCapacity ? rmContext.getNodeLabelManager().getResourceByLabel("", null) : getClusterResource();
  }

  /** Each second, on a thread of its own. */
  @Override
  public void update() {
    locked(() -> {
      nodes.drainSilent();
      engine.pass();
      apps.explainWaits();
      tallies.postAll();
      queues.root().getMetrics().show(engine.utilization());
      return null;
    });
    reloads.reloadIfEdited();
    queues.refresh();
  }

  @Override
  public void handle(SchedulerEvent event) {
    List<String> groups = event instanceof AppAddedSchedulerEvent added ? Submission.groupsOf(added.getUser()) : null;
    YarnException denial = event instanceof AppAddedSchedulerEvent added ? admission.checkAgain(added) : null;
    locked(() -> {
      // The dispatcher stops after the scheduler may have, and ends the process on an exception.
      if (isInState(STATE.STOPPED)) {
        return null;
      }
      if (denial != null) {
        apps.refuse((AppAddedSchedulerEvent) event, denial);
        return null;
      }
      return event instanceof NodeUpdateSchedulerEvent heartbeat ? heartbeat(heartbeat.getRMNode())
          : changing(() -> {
            Events.apply(this, event, groups);
            return null;
          });
    });
  }

  private Void heartbeat(RMNode node) {
    nodeUpdate(prefetch.around(node));
    nodes.heard(node);
    tallies.postIfDue();
    grantOnceReady();
    engine.pass();
    return null;
  }

  private void grantOnceReady() {
    // After a restart, limits mean nothing until the nodes have said what runs on them.
    if (!isGranting
        && (!rmContext.isWorkPreservingRecoveryEnabled() || rmContext.isSchedulerReadyForAllocatingContainers())) {
      isGranting = true;
      engine.setPaused(false);
    }
  }

  @Override
  public Allocation allocate(ApplicationAttemptId id, List<ResourceRequest> requests,
      List<SchedulingRequest> constrained, List<ContainerId> releases, List<String> barred, List<String> unbarred,
      ContainerUpdates updates) {
    HostedAttempt attempt = getApplicationAttempt(id);
    if (attempt == null || !attempt.getApplicationAttemptId().equals(id)) {
      return EMPTY_ALLOCATION;
    }
    writeLock.lock();
    Resource headroom;
    try {
      if (attempt.isStopped()) {
        return EMPTY_ALLOCATION;
      }
      if (attempt.isWaitingForAMContainer() && !requests.isEmpty()) {
        // The ResourceManager collects a master only in a later call.
        apps.askForMaster(attempt, requests, barred);
        engine.pass();
        return EMPTY_ALLOCATION;
      }
      ask(attempt, requests, Objects.requireNonNullElse(constrained, List.of()));
      if (barred != null || unbarred != null) {
        attempt.updateBlacklist(barred, unbarred);
        if (attempt.getAppSchedulingInfo().getAndResetBlacklistChanged()) {
          engine.setBlacklist(attempt.app.key, attempt.getBlacklistedNodes());
        }
      }
      releaseContainers(releases, attempt);
      attempt.updates.request(updates);
      headroom = engine.passFor(attempt.app.key);
    } finally {
      writeLock.unlock();
    }
    return attempt.collect(headroom);
  }

  private void ask(HostedAttempt attempt, List<ResourceRequest> plain, List<SchedulingRequest> constrained) {
    try {
      attempt.asks.closeSpent();
      if (plain.isEmpty() && constrained.isEmpty()) {
        return;
      }
      if (discountsUnheard) {
        attempt.asks.discountUnheard(plain);
      }
      List<Request> requests = new ArrayList<>(plain.size() + constrained.size());
      for (ResourceRequest request : plain) {
        requests.add(attempt.reader.read(request));
      }
      for (SchedulingRequest request : constrained) {
        requests.add(read(attempt, request));
      }
      requests.forEach(request -> labels.declare(request.label()));
      attempt.asks.update(requests);
    } catch (YarnException refusal) {
      throw new SchedulerInvalidResourceRequestException(refusal.getMessage());
    }
  }

  private Request read(HostedAttempt attempt, SchedulingRequest request) throws YarnException {
    String ofApp = isCapacity ? attempt.getAppSchedulingInfo().getDefaultNodeLabelExpression() : null;
    return attempt.reader.read(request, Objects.requireNonNullElse(ofApp, ""));
  }

  /** For YARN's placement processor, which has chosen the node. It places one container at a time, and so no gang. */
  @Override
  public boolean attemptAllocationOnNode(SchedulerApplicationAttempt app, SchedulingRequest wanted, SchedulerNode node) {
    var attempt = (HostedAttempt) app;
    try {
      return locked(() -> {
        Request request = read(attempt, wanted);
        labels.declare(request.label());
        grantOnceReady();
        return !attempt.isStopped() && request.terms().gang() == null && attempt.asks.tryOn(node.getNodeName(), request);
      });
    } catch (YarnException refusal) {
      LOG.warn("A request of {} is refused: {}", app.getApplicationId(), refusal.getMessage());
      return false;
    }
  }

  @Override
  public boolean placementConstraintEnabled() {
    String off = YarnConfiguration.DISABLED_RM_PLACEMENT_CONSTRAINTS_HANDLER;
    return !getConfig().get(YarnConfiguration.RM_PLACEMENT_CONSTRAINTS_HANDLER, off).equals(off);
  }

  @Override
  public void completedContainer(RMContainer container, ContainerStatus status, RMContainerEventType event) {
    locked(() -> {
      if (container != null && container.getExecutionType() == ExecutionType.OPPORTUNISTIC) {
        containers.forgetUpdate(getCurrentAttemptForContainer(container.getContainerId()), container);
      }
      super.completedContainer(container, status, event);
      return null;
    });
  }

  @Override
  protected void completedContainerInternal(RMContainer container, ContainerStatus status, RMContainerEventType event) {
    containers.end(container, status, event);
  }

  @Override
  public void killContainer(RMContainer container) {
    changing(() -> {
      completedContainer(container,
          SchedulerUtils.createKilledContainerStatus(container.getContainerId(), "Killed by the ResourceManager"),
          RMContainerEventType.KILL);
      return null;
    });
  }

  @Override
  public void preValidateMoveApplication(ApplicationId app, String queue) throws YarnException {
    apps.running(app);
    if (!queues.named(queue).terms.children().isEmpty()) {
      throw new YarnException("The queue " + queue + " is a parent");
    }
  }

  /** The reservation system is off. */
  @Override
  public Set<String> getPlanQueues() {
    return Set.of();
  }

  @Override
  public String moveApplication(ApplicationId app, String queue) throws YarnException {
    return changing(() -> apps.move(app, queue));
  }

  @Override
  public Priority checkAndGetApplicationPriority(Priority wanted, UserGroupInformation user, String queue,
      ApplicationId app) throws YarnException {
    return admission.admit(app, user, queue, wanted);
  }

  @Override
  public long checkAndGetApplicationLifetime(String queue, long wanted, RMAppImpl app) {
    return isCapacity ? settings.capacity().lifetimes(pathOf(queue), true, access.declared()).grant(wanted) : wanted;
  }

  @Override
  public long getMaximumApplicationLifetime(String name) {
    HostedQueue queue = isCapacity ? queues.find(name) : null;
    return queue == null || !queue.terms.children().isEmpty() ? -1
        : settings.capacity().lifetimes(queue.getQueueName(), true, access.declared()).max();
  }

  private String pathOf(String name) {
    HostedQueue queue = queues.find(name);
    return queue == null ? Queues.fullPath(name) : queue.getQueueName();
  }

  @Override
  public Priority updateApplicationPriority(Priority wanted, ApplicationId id, SettableFuture<Object> stored,
      UserGroupInformation user) throws YarnException {
    if (!isCapacity) {
      throw new YarnException("Allotter does not support application priorities in fair queues");
    }
    Priority allowed = admission.priority(id, user, apps.running(id).getQueue().getQueueName(), wanted, 0);
    Priority priority = changing(() -> apps.setPriority(id, allowed));
    RMApp app = rmContext.getRMApps().get(id);
    app.getApplicationSubmissionContext().setPriority(priority);
    ApplicationStateData state = ApplicationStateData.newInstance(app.getSubmitTime(), app.getStartTime(),
        app.getApplicationSubmissionContext(), app.getUser(), app.getRealUser(), app.getCallerContext());
    state.setApplicationTimeouts(app.getApplicationTimeouts());
    state.setLaunchTime(app.getLaunchTime());
    rmContext.getStateStore().updateApplicationStateSynchronously(state, false, stored);
    return priority;
  }

  @Override
  public QueueInfo getQueueInfo(String queue, boolean includeChildQueues, boolean recursive) throws IOException {
    try {
      return queues.named(queue).getQueueInfo(includeChildQueues, recursive);
    } catch (YarnException refusal) {
      throw new IOException(refusal.getMessage(), refusal);
    }
  }

  @Override
  public List<QueueUserACLInfo> getQueueUserAclInfo() {
    try {
      return queues.find("root").getQueueUserAclInfo(UserGroupInformation.getCurrentUser());
    } catch (IOException error) {
      throw new YarnRuntimeException(error);
    }
  }

  @Override
  public boolean checkAccess(UserGroupInformation user, QueueACL acl, String name) {
    HostedQueue queue = isCapacity ? queues.nearest(name) : queues.find(name);
    return queue != null && queue.hasAccess(acl, user);
  }

  @Override
  public List<ApplicationAttemptId> getAppsInQueue(String name) {
    HostedQueue queue = queues.find(name);
    return queue == null ? null : applications.values().stream()
        .filter(app -> app.getCurrentAppAttempt() != null
            && (app.getQueue().getQueueName() + ".").startsWith(queue.getQueueName() + "."))
        .map(app -> app.getCurrentAppAttempt().getApplicationAttemptId()).toList();
  }

  @Override
  public List<ResourceRequest> getPendingResourceRequestsForAttempt(ApplicationAttemptId id) {
    HostedAttempt attempt = getApplicationAttempt(id);
    return attempt == null ? null : locked(attempt.asks::pending);
  }

  @Override
  public List<SchedulingRequest> getPendingSchedulingRequestsForAttempt(ApplicationAttemptId id) {
    HostedAttempt attempt = getApplicationAttempt(id);
    return attempt == null ? null : locked(attempt.asks::pendingConstrained);
  }

  @Override
  public QueueView queueTree() {
    return locked(() -> new QueueViews(this).root());
  }

  @Override
  public Map<ApplicationId, String> reasons() {
    return locked(apps::reasons);
  }

  @Override
  public void validate(Configuration stored) throws IOException, YarnException {
    Settings proposed = Settings.read(this, null, stored, settings);
    locked(() -> {
      engine.check(proposed);
      return null;
    });
  }

  @Override
  public Resource getMaximumResourceCapability(String name) {
    HostedQueue queue = queues.find(name);
    Resource ofCluster = getMaximumResourceCapability();
    return queue == null || (isCapacity && !queue.terms.children().isEmpty()) ? ofCluster
        : Resources.componentwiseMin(ofCluster, queue.terms.maxContainer());
  }

  /** As the engine rounds it. Under the memory calculator, a size keeps its vcores, but has at least one. */
  @Override
  public Resource getNormalizedResource(Resource asked, Resource maximum) {
    Resource size = SchedulerUtils.getNormalizedResource(asked, DOMINANT, minimumAllocation, maximum, settings.increment());
    if (engine.enforcesOnlyMemory) {
      size.setVirtualCores(RequestReader.unenforcedVcores(asked));
    }
    return size;
  }

  /** The cluster's total is read from them, so what is available is brought up to date. */
  @Override
  public QueueMetrics getRootQueueMetrics() {
    HostedQueueMetrics metrics = queues.root().getMetrics();
    metrics.showRoomIn(unlabelledResource());
    return metrics;
  }

  /** YARN uses it for the percentages that it shows, and to find a shrunken node overfull. It is the stock scheduler's. */
  @Override
  public ResourceCalculator getResourceCalculator() {
    return calculator;
  }

  @Override
  public EnumSet<SchedulerResourceTypes> getSchedulingResourceTypes() {
    return engine.enforcesOnlyMemory ? EnumSet.of(SchedulerResourceTypes.MEMORY)
        : EnumSet.of(SchedulerResourceTypes.MEMORY, SchedulerResourceTypes.CPU);
  }

  @Override
  public int getNumClusterNodes() {
    return nodeTracker.nodeCount();
  }

  /** Apps come back as events, and containers with their nodes. */
  @Override
  public void recover(RMState state) {}
}
