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
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.IntraQueueCandidatesSelector;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.ProportionalCapacityPreemptionPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceLimits;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractCSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.SchedulingMode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.PendingAsk;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerApp;
import org.apache.hadoop.yarn.util.Clock;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;
import org.apache.hadoop.yarn.util.resource.Resources;

/** The CapacityScheduler, with its preemption policy run on our clock. */
final class CapacitySide implements Side {

  private final CapacityScheduler scheduler = new CapacityScheduler();
  private final Set<Concession> concessions;
  private final Rig rig;
  private final ProportionalCapacityPreemptionPolicy policy;
  private final YarnConfiguration site;
  /** The nodes on which YARN has killed since apps or nodes last changed. Only a reservation keeps their room for the starved app. */
  private final Set<NodeId> cleared = new HashSet<>();

  CapacitySide(Path folder, YarnConfiguration conf, Clock clock, Set<Concession> concessions) {
    this.concessions = concessions;
    site = conf;
    scheduler.setClock(clock);
    rig = new Rig(scheduler, withQueues(folder));
    boolean preempts = conf.getBoolean(YarnConfiguration.RM_SCHEDULER_ENABLE_MONITORS, false);
    policy = preempts ? new ProportionalCapacityPreemptionPolicy(rig.context(), scheduler, clock) : null;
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

  private List<AbstractLeafQueue> leaves() {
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
  public void update() {}

  @Override
  public void change(Runnable change, Question.Job arriving) {
    cleared.clear();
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
    refreshMasterLimits();
    change.run();
    refreshMasterLimits();
    counts.forEach((count, added) -> count.addAndGet(-added));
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
    boolean mayReserve = !concessions.contains(Concession.RESERVATIONS) || cleared.contains(node.state().getNodeID());
    new CapacityHeartbeat(scheduler, leaves(), concessions, node)
        .without(app -> !mayReserve && !fits(nextSizeOf(app), room)
        || concessions.contains(Concession.OVERTAKING) && !fitsUnderMaxima(app, node.state().getPartition()));
  }

  @Override
  public void offer(Node node, SchedulerApplicationAttempt app) {
    new CapacityHeartbeat(scheduler, leaves(), concessions, node).without(other -> other != app);
  }

  private Stream<FiCaSchedulerApp> activeApps() {
    return leaves().stream().flatMap(leaf -> leaf.getApplications().stream());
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

  /** A borrowed container has the label that it asked for, which is none. */
  private String partitionOf(RMContainer container) {
    return scheduler.getNode(container.getNodeId()).getPartition();
  }

  private static Resource used(CSQueue queue, String label) {
    return queue.getQueueResourceUsage().getUsed(label);
  }

  private Resource whole(String label) {
    return rig.context().getNodeLabelManager().getResourceByLabel(label, scheduler.getClusterResource());
  }

  private boolean fits(Resource size, Resource room) {
    return scheduler.getResourceCalculator().fitsIn(size, room);
  }

  private int compare(String label, Resource a, Resource b) {
    return scheduler.getResourceCalculator().compare(whole(label), a, b);
  }

  @Override
  public long preemptionIntervalMs() {
    return policy == null ? 0 : policy.getMonitoringInterval();
  }

  @Override
  public void preempt() {
    boolean hasTaker = !concessions.contains(Concession.NEEDLESS_KILLS) || activeApps().anyMatch(app ->
        leaves().stream().anyMatch(giver -> isOwed(app, giver, 0, nextSizeOf(app))));
    boolean hasVictim = !concessions.contains(Concession.CAPACITY_VICTIMS) || activeApps().anyMatch(this::canSpareOne);
    if (hasTaker && hasVictim || activeApps().anyMatch(this::hasClaimOutsideGuarantees)) {
      List<RMContainer> before = !concessions.contains(Concession.RESERVATIONS) ? List.of()
          : activeApps().flatMap(app -> app.getLiveContainers().stream()).toList();
      policy.editSchedule();
      rig.deliverPreemptions(victim -> (!concessions.contains(Concession.CAPACITY_VICTIMS) || canSpare(victim, hasTaker))
          && (!concessions.contains(Concession.NEEDLESS_KILLS) || activeApps().anyMatch(app -> gains(app, victim)))
          && (!concessions.contains(Concession.ROUNDED_SHARES) || activeApps().anyMatch(app -> lacksTwo(app, victim))));
      before.stream().filter(RMContainer::completed).forEach(it -> cleared.add(it.getNodeId()));
    }
  }

  /** Whether the app's claim on the container rests on more than the last one of its leaf's ideal share. */
  private boolean lacksTwo(FiCaSchedulerApp taker, RMContainer victim) {
    FiCaSchedulerApp holder = scheduler.getApplicationAttempt(victim.getApplicationAttemptId());
    if (holder == null || !mayTake(taker, victim)) {
      return false;
    }
    String label = labelOf(taker);
    AbstractLeafQueue leaf = taker.getCSLeafQueue();
    var ideal = (Resource) Fakes.read(policy.getQueueByPartition(leaf.getQueuePath(), label), "idealAssigned");
    // A master is all that its app wants for now, so its share shows no more.
    return taker.isWaitingForAMContainer() || mayReclaim(taker, holder, victim) || mayTakeWithinLeaf(taker, holder, victim)
        || compare(label, Resources.add(used(leaf, label), nextSizeOf(taker)), ideal) < 0;
  }

  /** Whether the app may take the container, and lacks room where that would make some. */
  private boolean gains(FiCaSchedulerApp taker, RMContainer victim) {
    FiCaSchedulerApp holder = scheduler.getApplicationAttempt(victim.getApplicationAttemptId());
    String label = labelOf(taker);
    if (holder == null || !partitionOf(victim).equals(label) || !mayTake(taker, victim)) {
      return false;
    }
    Resource size = nextSizeOf(taker);
    List<CSQueue> full = lineage(taker.getCSLeafQueue())
        .filter(queue -> !fits(Resources.add(used(queue, label), size), queue.getEffectiveMaxCapacity(label))).toList();
    SchedulerNode node = scheduler.getNode(victim.getNodeId());
    boolean lacksGpus = Observation.gpusIn(size) > Observation.gpusIn(node.getUnallocatedResource());
    return (!lacksGpus || Observation.gpusIn(victim.getAllocatedResource()) > 0)
        && lineage(holder.getCSLeafQueue()).toList().containsAll(full) && fits(size, node.getTotalResource())
        && (!full.isEmpty() || !fits(size, node.getUnallocatedResource()));
  }

  /** On a borrower, or on an app of its own leaf. */
  private boolean hasClaimOutsideGuarantees(FiCaSchedulerApp taker) {
    return activeApps().anyMatch(holder -> holder.getLiveContainers().stream()
        .anyMatch(held -> mayReclaim(taker, holder, held) || mayTakeWithinLeaf(taker, holder, held)));
  }

  private boolean mayReclaim(FiCaSchedulerApp taker, FiCaSchedulerApp holder, RMContainer held) {
    String label = labelOf(taker);
    return !label.isEmpty() && partitionOf(held).equals(label) && labelOf(holder).isEmpty()
        && !holder.getCSLeafQueue().getPreemptionDisabled() && !Resources.isNone(nextSizeOf(taker));
  }

  private boolean mayTakeWithinLeaf(FiCaSchedulerApp taker, FiCaSchedulerApp holder, RMContainer held) {
    AbstractLeafQueue leaf = taker.getCSLeafQueue();
    String label = labelOf(taker);
    if (holder.getCSLeafQueue() != leaf || leaf.getIntraQueuePreemptionDisabled() || held.isAMContainer()
        || !partitionOf(held).equals(label) || Resources.isNone(nextSizeOf(taker))) {
      return false;
    }
    boolean isSameUser = taker.getUser().equals(holder.getUser());
    boolean outranks = taker.getPriority().getPriority() > holder.getPriority().getPriority()
        && (isSameUser || policy.getIntraQueuePreemptionOrderPolicy().name().equals("PRIORITY_FIRST"));
    return outranks || !isSameUser
        && compare(label, leaf.getUser(holder.getUser()).getUsed(label), userLimitOf(holder, label)) > 0;
  }

  private boolean canSpareOne(FiCaSchedulerApp app) {
    return app.getLiveContainers().stream().anyMatch(held -> keepsGuarantee(app.getCSLeafQueue(), held));
  }

  private boolean canSpare(RMContainer victim, boolean isAnyLeafOwed) {
    FiCaSchedulerApp holder = scheduler.getApplicationAttempt(victim.getApplicationAttemptId());
    return holder == null || isAnyLeafOwed && keepsGuarantee(holder.getCSLeafQueue(), victim)
        || activeApps().anyMatch(taker -> mayReclaim(taker, holder, victim)) || isChosenWithinLeaf(victim);
  }

  private boolean isChosenWithinLeaf(RMContainer victim) {
    return ((Map<?, ?>) Fakes.read(policy, "pcsMap")).entrySet().stream()
        .filter(chosen -> chosen.getKey() instanceof IntraQueueCandidatesSelector)
        .anyMatch(chosen -> ((Map<?, ?>) chosen.getValue()).get(victim.getApplicationAttemptId()) instanceof Set<?> all
            && all.contains(victim));
  }

  private boolean keepsGuarantee(AbstractLeafQueue leaf, RMContainer victim) {
    String label = partitionOf(victim);
    Resource kept = Resources.subtract(used(leaf, label), victim.getAllocatedResource());
    return !leaf.getPreemptionDisabled() && compare(label, kept, leaf.getEffectiveCapacity(label)) >= 0;
  }

  /** YARN's guarantee drops the fraction of a vcore, which {@code moreVcores} can make up for. */
  private boolean isOwed(FiCaSchedulerApp app, AbstractLeafQueue giver, int moreVcores, Resource moved) {
    AbstractLeafQueue leaf = app.getCSLeafQueue();
    String label = labelOf(app);
    Resource lack = Resources.subtract(leaf.getEffectiveCapacity(label), used(leaf, label));
    lack.setVirtualCores(lack.getVirtualCores() + moreVcores);
    return !Resources.isNone(nextSizeOf(app))
        && (!scheduler.getResourceCalculator().isAnyMajorResourceZeroOrNegative(lack) || parentLags(leaf, giver, label, moved))
        && isWithinUserLimit(app, label);
  }

  private boolean isWithinUserLimit(FiCaSchedulerApp app, String label) {
    AbstractLeafQueue leaf = app.getCSLeafQueue();
    Runnable undo = concessions.contains(Concession.USERS_BY_PARTITION) ? CapacityHeartbeat.countOnlyUsersOf(label, leaf) : () -> {};
    boolean isWithin = compare(label, leaf.getUser(app.getUser()).getUsed(label), userLimitOf(app, label)) <= 0;
    undo.run();
    return isWithin;
  }

  /**
   * Whether, where their paths part, the leaf is beneath a parent that is served less well than the giver's side,
   * even once {@code moved} has changed hands.
   */
  private boolean parentLags(AbstractLeafQueue leaf, AbstractLeafQueue giver, String label, Resource moved) {
    return lineage(leaf).skip(1).anyMatch(own -> lineage(giver).anyMatch(other ->
        own.getParent() == other.getParent()
        && partOfGuarantee(own, label, Resources.add(used(own, label), moved))
        < partOfGuarantee(other, label, Resources.subtract(used(other, label), moved))));
  }

  private float partOfGuarantee(CSQueue queue, String label, Resource used) {
    return scheduler.getResourceCalculator().divide(whole(label), used, queue.getEffectiveCapacity(label));
  }

  private static Stream<CSQueue> lineage(CSQueue queue) {
    return Stream.iterate(queue, Objects::nonNull, CSQueue::getParent);
  }

  @Override
  public boolean mayTake(SchedulerApplicationAttempt taker, RMContainer victim) {
    FiCaSchedulerApp holder = scheduler.getApplicationAttempt(victim.getApplicationAttemptId());
    if (policy != null && (mayReclaim((FiCaSchedulerApp) taker, holder, victim)
        || mayTakeWithinLeaf((FiCaSchedulerApp) taker, holder, victim))) {
      return true;
    }
    AbstractLeafQueue leaf = holder.getCSLeafQueue();
    String label = partitionOf(victim);
    return policy != null && !leaf.getPreemptionDisabled() && (isOwedWhatIsShort((FiCaSchedulerApp) taker, leaf, victim)
        || isOwed((FiCaSchedulerApp) taker, leaf, 1, Resources.none())
        && compare(label, used(leaf, label), leaf.getEffectiveCapacity(label)) > 0);
  }

  /** Whether, in each type that the taker lacks on the victim's node, its leaf is under its guarantee and the giver above. */
  private boolean isOwedWhatIsShort(FiCaSchedulerApp taker, AbstractLeafQueue giver, RMContainer victim) {
    String label = partitionOf(victim);
    Resource lack = Resources.subtract(nextSizeOf(taker), scheduler.getNode(victim.getNodeId()).getUnallocatedResource());
    int[] types = IntStream.range(0, lack.getResources().length).filter(type -> amount(lack, type) > 0).toArray();
    AbstractLeafQueue leaf = taker.getCSLeafQueue();
    return scheduler.getResourceCalculator() instanceof DominantResourceCalculator && types.length > 0
        && IntStream.of(types).allMatch(type ->
        amount(used(leaf, label), type) < amount(leaf.getEffectiveCapacity(label), type)
        && amount(used(giver, label), type) > amount(giver.getEffectiveCapacity(label), type));
  }

  private static long amount(Resource resource, int type) {
    return resource.getResourceInformation(type).getValue();
  }

  @Override
  public boolean isAboveMaximum(RMContainer container) {
    AbstractLeafQueue leaf = scheduler.getApplicationAttempt(container.getApplicationAttemptId()).getCSLeafQueue();
    String label = partitionOf(container);
    return policy != null && !leaf.getPreemptionDisabled()
        && lineage(leaf).anyMatch(queue -> !fits(used(queue, label), queue.getEffectiveMaxCapacity(label))
        && !Resources.isNone(queue.getQueueResourceUsage().getPending(label)));
  }

  @Override
  public boolean isOwedRoom(SchedulerApplicationAttempt attempt) {
    var app = (FiCaSchedulerApp) attempt;
    Resource lack = Resources.subtract(app.getCSLeafQueue().getEffectiveCapacity(labelOf(app)),
        used(app.getCSLeafQueue(), labelOf(app)));
    return Observation.gpusIn(nextSizeOf(app)) > 0 && Observation.gpusIn(lack) > 0;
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
        Observation.put(figures, "user_am_limit", leaf.getUserAMResourceLimit());
        leaf.getApplications().forEach(app ->
            Observation.put(figures, "user_limit " + app.getUser(), userLimitOf(app, "")));
      }
    }
    return all;
  }

  private Resource userLimitOf(FiCaSchedulerApp app, String label) {
    return app.getCSLeafQueue().getResourceLimitForActiveUsers(
        app.getUser(), scheduler.getClusterResource(), label, SchedulingMode.RESPECT_PARTITION_EXCLUSIVITY);
  }

  @Override
  public void close() {
    rig.close();
  }
}
