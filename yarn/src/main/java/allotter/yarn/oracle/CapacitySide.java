package allotter.yarn.oracle;

import allotter.yarn.rig.App;
import allotter.yarn.rig.Fakes;
import allotter.yarn.rig.Node;
import allotter.yarn.rig.Rig;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceLimits;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractCSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.SchedulingMode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.PendingAsk;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerApp;
import org.apache.hadoop.yarn.util.Clock;
import org.apache.hadoop.yarn.util.resource.Resources;

/** The CapacityScheduler, and the concessions that change its grants and its limits. */
final class CapacitySide implements Side {
  private final CapacityScheduler scheduler = new CapacityScheduler();
  private final Set<Concession> concessions;
  private final Rig rig;
  private final CapacityPreemption preemption;
  private final YarnConfiguration site;

  CapacitySide(Path folder, YarnConfiguration conf, Clock clock, Set<Concession> concessions) {
    this.concessions = concessions;
    site = conf;
    scheduler.setClock(clock);
    rig = new Rig(scheduler, withQueues(folder));
    boolean preempts = conf.getBoolean(YarnConfiguration.RM_SCHEDULER_ENABLE_MONITORS, false);
    preemption = new CapacityPreemption(this, scheduler, concessions, preempts);
  }

  private YarnConfiguration withQueues(Path folder) {
    var conf = new YarnConfiguration(site);
    conf.addResource(new org.apache.hadoop.fs.Path(folder.resolve("capacity-scheduler.xml").toUri()));
    conf.setBoolean(CapacitySchedulerConfiguration.SCHEDULE_ASYNCHRONOUSLY_ENABLE, false);
    // As the FairScheduler does by default. Otherwise the first heartbeat decides a whole node.
    conf.setBoolean(CapacitySchedulerConfiguration.ASSIGN_MULTIPLE_ENABLED, false);
    String calculator = CapacitySchedulerConfiguration.RESOURCE_CALCULATOR_CLASS;
    if (concessions.contains(Concession.LIMITS_BY_PARTITION) && conf.get(calculator) != null) {
      conf.set(calculator, PartitionCalculator.class.getName());
    }
    return conf;
  }

  private List<CSQueue> queues() {
    return List.copyOf(scheduler.getCapacitySchedulerQueueManager().getQueues().values());
  }

  List<AbstractLeafQueue> leaves() {
    return queues().stream().filter(AbstractLeafQueue.class::isInstance).map(AbstractLeafQueue.class::cast).toList();
  }

  @Override
  public void reload(Path folder) throws IOException {
    if (concessions.contains(Concession.STALE_SETTINGS)) {
      queues().forEach(queue -> List.of("", Question.LABEL)
          .forEach(label -> queue.getQueueCapacities().setNormalizedWeight(label, 0)));
    }
    scheduler.reinitialize(withQueues(folder), rig.context());
  }

  @Override
  public void finish(App app) {
    var leaf = (AbstractLeafQueue) app.state().getQueue();
    if (concessions.contains(Concession.FORGOTTEN_USERS) && !((FiCaSchedulerApp) app.state()).isRunnable()) {
      // YARN is about to take it off a count that it was never on.
      leaf.getUsersManager().getUserAndAddIfAbsent(app.state().getUser()).submitApplication();
    }
    app.finish();
    removeEmptyQueues();
  }

  private void removeEmptyQueues() {
    leaves().stream().filter(leaf -> leaf.isDynamicQueue() && leaf.getNumApplications() == 0)
        .forEach(leaf -> Fakes.call(scheduler, "removeQueue", leaf));
  }

  @Override
  public Rig rig() {
    return rig;
  }

  @Override
  public Preemption preemption() {
    return preemption;
  }

  @Override
  public void update() {}

  @Override
  public void change(Runnable change, Question.Job arriving) {
    preemption.cleared.clear();
    Map<AtomicInteger, Integer> counts = new HashMap<>();
    if (concessions.contains(Concession.USERS_OF_MASTERS)) {
      for (AbstractLeafQueue leaf : leaves()) {
        Set<String> users = new HashSet<>();
        leaf.getAllApplications().forEach(app -> users.add(app.getUser()));
        ((List<?>) Fakes.read(leaf, "nonRunnableApps")).forEach(app -> users.add(((FiCaSchedulerApp) app).getUser()));
        if (arriving != null && arriving.queue.equals(leaf.getQueuePath())) {
          users.add(arriving.user);
        }
        var count = (AtomicInteger) Fakes.read(leaf.getUsersManager(), "activeUsers");
        counts.put(count, users.size() - leaf.getUsersManager().getNumActiveUsers());
      }
    }
    counts.forEach(AtomicInteger::addAndGet);
    List<PendingLine> lines = concessions.contains(Concession.OWN_MASTER_LIMITS)
        ? leaves().stream().map(PendingLine::of).toList() : List.of();
    refreshMasterLimits();
    lines.forEach(PendingLine::activateEach);
    change.run();
    refreshMasterLimits();
    lines.forEach(PendingLine::activateEach);
    leaves().forEach(this::activateUnmanaged);
    if (concessions.contains(Concession.ABSOLUTE_AMOUNTS)) {
      queues().forEach(CapacitySide::cutToWritten);
    }
    counts.forEach((count, added) -> count.addAndGet(-added));
  }

  private static void cutToWritten(CSQueue queue) {
    var quotas = queue.getQueueResourceQuotas();
    if (queue.getParent() != null && !Resources.isNone(quotas.getConfiguredMinResource())) {
      quotas.setEffectiveMinResource(
          Resources.componentwiseMin(quotas.getEffectiveMinResource(), quotas.getConfiguredMinResource()));
    }
    if (queue.getParent() != null && !Resources.isNone(quotas.getConfiguredMaxResource())) {
      quotas.setEffectiveMaxResource(
          Resources.componentwiseMin(quotas.getEffectiveMaxResource(), quotas.getConfiguredMaxResource()));
    }
  }

  /** Unmanaged apps pass the limit on masters even where it is exceeded. */
  private void activateUnmanaged(AbstractLeafQueue leaf) {
    for (FiCaSchedulerApp app : List.copyOf(leaf.getPendingApplications())) {
      if (concessions.contains(Concession.UNMANAGED_MASTERS) && app.getUnmanagedAM()) {
        leaf.getPendingAppsOrderingPolicy().removeSchedulableEntity(app);
        leaf.getUser(app.getUser()).activateApplication();
        leaf.getOrderingPolicy().addSchedulableEntity(app);
      }
    }
  }

  private void refreshMasterLimits() {
    if (concessions.contains(Concession.FRESH_MASTER_LIMITS) && scheduler.getNumClusterNodes() > 0) {
      Resource cluster = scheduler.getClusterResource();
      scheduler.getRootQueue().updateClusterResource(cluster, new ResourceLimits(cluster));
    }
  }

  @Override
  public void heartbeat(Node node) {
    Resource room = node.state().getUnallocatedResource();
    boolean mayReserve = !concessions.contains(Concession.RESERVATIONS) || preemption.cleared.contains(node.state().getNodeID());
    new CapacityHeartbeat(scheduler, leaves(), concessions, node)
        .without(app -> !mayReserve && !fits(nextSizeOf(app), room)
        || concessions.contains(Concession.OVERTAKING) && !fitsUnderMaxima(app, node.state().getPartition()));
  }

  @Override
  public void offer(Node node, SchedulerApplicationAttempt app) {
    new CapacityHeartbeat(scheduler, leaves(), concessions, node).without(other -> other != app);
  }

  static Resource nextSizeOf(FiCaSchedulerApp app) {
    PendingAsk ask = app.getSchedulerKeys().isEmpty() ? null : app.getAppSchedulingInfo().getNextPendingAsk();
    return ask == null ? Resources.none() : ask.getPerAllocationResource();
  }

  private boolean fitsUnderMaxima(FiCaSchedulerApp app, String label) {
    // Maxima do not bind a borrower.
    return !labelOf(app).equals(label) || lineage(app.getCSLeafQueue()).allMatch(queue ->
        fits(Resources.add(used(queue, label), nextSizeOf(app)), queue.getEffectiveMaxCapacity(label)));
  }

  static String labelOf(FiCaSchedulerApp app) {
    return app.getAppSchedulingInfo().getRequestedPartitions().contains(Question.LABEL) ? Question.LABEL : "";
  }

  static Resource used(CSQueue queue, String label) {
    return queue.getQueueResourceUsage().getUsed(label);
  }

  boolean fits(Resource size, Resource room) {
    return scheduler.getResourceCalculator().fitsIn(size, room);
  }

  static Stream<CSQueue> lineage(CSQueue queue) {
    return Stream.iterate(queue, Objects::nonNull, CSQueue::getParent);
  }

  @Override
  public boolean isActive(SchedulerApplicationAttempt app) {
    return ((AbstractLeafQueue) app.getQueue()).getApplications().contains(app);
  }

  @Override
  public Map<String, Map<String, Long>> figures() {
    Map<String, Map<String, Long>> all = new TreeMap<>();
    for (CSQueue queue : queues()) {
      Map<String, Long> figures = new TreeMap<>();
      all.put(queue.getQueuePath(), figures);
      Observation.put(figures, "guarantee", queue.getEffectiveCapacity(""));
      Observation.put(figures, "max", queue.getEffectiveMaxCapacity(""));
      if (rig.context().getNodeLabelManager().containsNodeLabel(Question.LABEL)) {
        Observation.put(figures, "guarantee " + Question.LABEL, queue.getEffectiveCapacity(Question.LABEL));
        Observation.put(figures, "max " + Question.LABEL, queue.getEffectiveMaxCapacity(Question.LABEL));
      }
      Observation.put(figures, "reserved", queue.getQueueResourceUsage().getReserved());
      Observation.putCount(figures, "max_running_apps", ((AbstractCSQueue) queue).getMaxParallelApps());
      if (queue instanceof AbstractLeafQueue leaf) {
        Observation.putCount(figures, "max_apps", leaf.getMaxApplications());
        Observation.putCount(figures, "max_apps_per_user", leaf.getMaxApplicationsPerUser());
        Observation.put(figures, "am_limit", leaf.getAMResourceLimit());
        Observation.put(figures, "user_am_limit", userMasterLimitOf(leaf));
        leaf.getApplications().forEach(app ->
            Observation.put(figures, "user_limit " + app.getUser(), userLimitOf(app, "")));
      }
    }
    return all;
  }

  private Resource userMasterLimitOf(AbstractLeafQueue leaf) {
    if (!(scheduler.getResourceCalculator() instanceof PartitionCalculator calculator)) {
      return leaf.getUserAMResourceLimit();
    }
    calculator.whole = rig.context().getNodeLabelManager().getResourceByLabel("", null);
    Resource limit = leaf.getUserAMResourceLimit();
    calculator.whole = null;
    return limit;
  }

  Resource userLimitOf(FiCaSchedulerApp app, String label) {
    return app.getCSLeafQueue().getResourceLimitForActiveUsers(
        app.getUser(), scheduler.getClusterResource(), label, SchedulingMode.RESPECT_PARTITION_EXCLUSIVITY);
  }

  @Override
  public void close() {
    rig.close();
  }
}
