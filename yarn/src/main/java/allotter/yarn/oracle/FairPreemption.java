package allotter.yarn.oracle;

import allotter.yarn.rig.Fakes;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.Timer;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.PendingAsk;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.Schedulable;
import org.apache.hadoop.yarn.util.resource.Resources;

/** The work of the FairScheduler's preemption thread, with the concessions that change whom it takes from. */
final class FairPreemption implements Preemption {
  private static final long INTERVAL_MS = 1000;
  /** YARN rounds a share up to a whole MB at each level of the tree. */
  private static final long ROUNDING_MB = 8;

  private record Sentence(long dueMs, List<?> victims) {}

  private final FairSide side;
  private final FairScheduler scheduler;
  private final Set<Concession> concessions;
  /** Null if preemption is off. */
  private final Object thread;
  private final Queue<Sentence> sentences = new ArrayDeque<>();
  private final Set<List<?>> fruitlessSearches = new HashSet<>();

  FairPreemption(FairSide side, FairScheduler scheduler, Set<Concession> concessions) {
    this.side = side;
    this.scheduler = scheduler;
    this.concessions = concessions;
    thread = Fakes.read(scheduler, "preemptionThread");
  }

  void stop() {
    if (thread != null) {
      ((Timer) Fakes.read(thread, "preemptionTimer")).cancel();
    }
  }

  @Override
  public long intervalMs() {
    return thread == null ? 0 : INTERVAL_MS;
  }

  @Override
  public void round() {
    side.liftToFloors();
    long now = scheduler.getClock().getTime();
    for (Queue<?> starved = starvedApps(); !starved.isEmpty(); ) {
      var app = (FSAppAttempt) starved.remove();
      sentences.add(new Sentence(now + (long) Fakes.read(thread, "warnTimeBeforeKill"), victimsFor(app)));
      Fakes.call(app, "preemptionTriggered", Fakes.read(thread, "delayBeforeNextStarvationCheck"));
    }
    while (!sentences.isEmpty() && sentences.element().dueMs() <= now) {
      sentences.remove().victims().forEach(victim -> Play.kill(side.rig(), (RMContainer) victim));
    }
  }

  /** A search that finds nothing looks at every container for each one wanted, so it is not repeated. */
  private List<?> victimsFor(FSAppAttempt app) {
    if (concessions.contains(Concession.NEEDLESS_KILLS) && isHeldByLimit(app)
        || concessions.contains(Concession.SHARES_BY_TYPE) && (hasItsVcores(app) || hasItsGpus(app))
        || concessions.contains(Concession.ROUNDED_SHARES) && lacksAtMostOne(app)) {
      return List.of();
    }
    if (concessions.contains(Concession.COUNT_BY_TYPE)) {
      countByVcoresToo(app);
    }
    QueueMetrics root = scheduler.getRootQueueMetrics();
    List<?> circumstances = List.of(app, Fakes.call(app, "getStarvation"), root.getAggregateAllocatedContainers(),
        root.getAggegatedReleasedContainers());
    if (fruitlessSearches.contains(circumstances)) {
      return List.of();
    }
    List<RMContainer> hidden = !concessions.contains(Concession.SHARES_BY_TYPE) ? List.of()
        : withinGpuShares().stream().filter(it -> markedBeside(it).add(it)).toList();
    var victims = (List<?>) Fakes.call(thread, "identifyContainersToPreempt", app);
    hidden.forEach(it -> markedBeside(it).remove(it));
    if (victims.isEmpty()) {
      fruitlessSearches.add(circumstances);
    }
    return victims;
  }

  /**
   * The containers with GPUs that make up their apps' shares, and those apps' masters. YARN also shares GPUs with apps
   * that want none.
   */
  private List<RMContainer> withinGpuShares() {
    List<RMContainer> kept = new ArrayList<>();
    for (var entry : scheduler.getSchedulerApplications().values()) {
      FSAppAttempt app = entry.getCurrentAppAttempt();
      List<RMContainer> held = app.getLiveContainers().stream().filter(it -> Observation.gpusIn(it.getAllocatedResource()) > 0)
          .sorted(Comparator.comparing(RMContainer::getContainerId)).toList();
      if (!held.isEmpty() && app.getFairShare().getVirtualCores() > 0 && !keepsOneShare(app, held.get(0))) {
        double count = Math.ceil(gpuShareOf(app) / Observation.gpusIn(held.get(0).getAllocatedResource()));
        held.stream().limit((long) count).forEach(kept::add);
        app.getLiveContainers().stream().filter(RMContainer::isAMContainer).forEach(kept::add);
      }
    }
    return kept;
  }

  /** YARN's search passes over these. */
  @SuppressWarnings("unchecked")
  private Set<RMContainer> markedBeside(RMContainer container) {
    return (Set<RMContainer>) Fakes.read(scheduler.getSchedulerNode(container.getNodeId()), "containersForPreemption");
  }

  private Queue<?> starvedApps() {
    scheduler.update();
    if (concessions.contains(Concession.MIN_SHARE_DEFICIT)) {
      scheduler.getQueueManager().getLeafQueues().forEach(FairPreemption::dealOutDeficit);
    }
    return (Queue<?>) Fakes.read(Fakes.call(scheduler.getContext(), "getStarvedApps"), "appsToProcess");
  }

  private static boolean isHeldByLimit(FSAppAttempt app) {
    Resource next = app.getAppSchedulingInfo().getNextPendingAsk().getPerAllocationResource();
    return (boolean) Fakes.call(app, "isOverAMShareLimit")
        || !(boolean) Fakes.call(app.getQueue(), "fitsInMaxShare", next);
  }

  private static boolean lacksAtMostOne(FSAppAttempt app) {
    Resource two = Resources.multiply(app.getAppSchedulingInfo().getNextPendingAsk().getPerAllocationResource(), 2);
    var lack = (Resource) Fakes.call(app, "getStarvation");
    return app.getResourceUsage().getMemorySize() > 0 && (lack.getMemorySize() < two.getMemorySize()
        || app.getFairShare().getVirtualCores() > 0 && lack.getVirtualCores() < two.getVirtualCores());
  }

  /** Where its leaf does not divide vcores, the leaf's own share of them counts. */
  private static boolean hasItsVcores(FSAppAttempt app) {
    Schedulable holder = app.getFairShare().getVirtualCores() > 0 ? app : app.getQueue();
    int share = holder.getFairShare().getVirtualCores();
    Resource next = app.getAppSchedulingInfo().getNextPendingAsk().getPerAllocationResource();
    return share > 0 && lacksOnlyFairShare(app) && holder.getResourceUsage().getVirtualCores() + next.getVirtualCores() > share;
  }

  private boolean hasItsGpus(FSAppAttempt app) {
    long next = Observation.gpusIn(app.getAppSchedulingInfo().getNextPendingAsk().getPerAllocationResource());
    return next > 0 && app.getFairShare().getVirtualCores() > 0 && lacksOnlyFairShare(app)
        && Observation.gpusIn(app.getResourceUsage()) + next > gpuShareOf(app);
  }

  private static boolean lacksOnlyFairShare(FSAppAttempt app) {
    return Fakes.call(app, "getStarvation").equals(Fakes.call(app, "getFairshareStarvation"));
  }

  private static void countByVcoresToo(FSAppAttempt app) {
    if (app.getFairShare().getVirtualCores() > 0) {
      Resource next = app.getAppSchedulingInfo().getNextPendingAsk().getPerAllocationResource();
      Resource lack = Resources.clone((Resource) Fakes.call(app, "getFairshareStarvation"));
      long containers = lack.getVirtualCores() / next.getVirtualCores();
      lack.setMemorySize(Math.min(lack.getMemorySize(), containers * next.getMemorySize()));
      Fakes.write(app, "fairshareStarvation", lack);
    }
  }

  private static void dealOutDeficit(FSLeafQueue leaf) {
    var left = (Resource) Fakes.call(leaf, "minShareStarvation");
    var apps = (Collection<?>) Fakes.call(leaf, "fetchAppsWithDemand", false);
    apps.forEach(app -> Resources.subtractFromNonNegative(left, (Resource) Fakes.call(app, "getFairshareStarvation")));
    for (Object app : apps) {
      Resource part = Resources.componentwiseMin(left, (Resource) Fakes.call(app, "getPendingDemand"));
      Fakes.call(app, "setMinshareStarvation", part);
      Resources.subtractFrom(left, part);
    }
  }

  @Override
  public boolean mayTake(SchedulerApplicationAttempt taker, RMContainer victim) {
    FSLeafQueue leaf = ((FSAppAttempt) taker).getQueue();
    boolean isOwed = (boolean) Fakes.call(taker, "isStarvedForFairShare")
        || !Resources.fitsIn(leaf.getMinShare(), leaf.getResourceUsage())
        || concessions.contains(Concession.SHARES_BY_TYPE) && lacksEveryType((FSAppAttempt) taker);
    FSAppAttempt holder = scheduler.getSchedulerApp(victim.getApplicationAttemptId());
    if (concessions.contains(Concession.SHARES_BY_TYPE) && holder.isPreemptable() && isOwedRoom(taker)
        && Observation.gpusIn(victim.getAllocatedResource()) > 0
        && Observation.gpusIn(holder.getResourceUsage()) > gpuShareOf(holder)) {
      return true;
    }
    Resource slack = Resource.newInstance(concessions.contains(Concession.ROUNDED_SHARES) ? -ROUNDING_MB : 0, 0);
    return isOwed && ((boolean) Fakes.call(holder, "canContainerBePreempted", victim, slack)
        || concessions.contains(Concession.SHARES_BY_TYPE) && holder.isPreemptable() && keepsOneShare(holder, victim));
  }

  @Override
  public boolean isAboveMaximum(RMContainer container) {
    FSAppAttempt holder = scheduler.getSchedulerApp(container.getApplicationAttemptId());
    return thread != null && holder.isPreemptable()
        && Stream.<FSQueue>iterate(holder.getQueue(), Objects::nonNull, FSQueue::getParent)
        .anyMatch(queue -> !Resources.fitsIn(queue.getResourceUsage(), queue.getMaxShare())
        && queue.getMetrics().getPendingContainers() > 0);
  }

  /** Whether it wants GPUs, and is under its share of every type once those go only to the apps that want any. */
  private boolean lacksEveryType(FSAppAttempt app) {
    Resource used = app.getResourceUsage();
    PendingAsk next = app.getSchedulerKeys().isEmpty() ? null : app.getAppSchedulingInfo().getNextPendingAsk();
    return next != null && lacksGpus(app, next.getPerAllocationResource())
        && used.getMemorySize() < app.getFairShare().getMemorySize()
        && used.getVirtualCores() < app.getFairShare().getVirtualCores();
  }

  private static boolean keepsOneShare(FSAppAttempt holder, RMContainer victim) {
    Resource kept = Resources.subtract(holder.getResourceUsage(), victim.getAllocatedResource());
    Resource share = holder.getFairShare();
    return share.getVirtualCores() > 0
        && (kept.getMemorySize() >= share.getMemorySize() || kept.getVirtualCores() >= share.getVirtualCores());
  }

  @Override
  public boolean isOwedRoom(SchedulerApplicationAttempt app) {
    var attempt = (FSAppAttempt) app;
    FSLeafQueue leaf = attempt.getQueue();
    PendingAsk next = app.getSchedulerKeys().isEmpty() ? null : app.getAppSchedulingInfo().getNextPendingAsk();
    return next != null && side.isActive(app) && !isHeldByLimit(attempt) && (lacksGpus(attempt, next.getPerAllocationResource())
        || (long) Fakes.call(leaf, "getMinSharePreemptionTimeout") < Integer.MAX_VALUE
        && !Resources.fitsIn(leaf.getMinShare(), leaf.getResourceUsage()));
  }

  /** Whether an app that wants GPUs has less than its share among those that want or hold any. */
  private boolean lacksGpus(FSAppAttempt app, Resource next) {
    return Observation.gpusIn(next) > 0 && Observation.gpusIn(app.getResourceUsage()) < gpuShareOf(app);
  }

  private double gpuShareOf(Schedulable it) {
    FSQueue parent = it instanceof FSAppAttempt app ? app.getQueue() : ((FSQueue) it).getParent();
    if (parent == null) {
      return Observation.gpusIn(scheduler.getClusterResource());
    }
    List<Schedulable> rivals = new ArrayList<>(parent.getChildQueues());
    if (parent instanceof FSLeafQueue leaf) {
      ((List<?>) Fakes.read(leaf, "runnableApps")).forEach(app -> rivals.add((Schedulable) app));
    }
    rivals.removeIf(rival -> gpuDemandOf(rival) == 0);
    // What a rival cannot use is left to the others.
    rivals.sort(Comparator.comparingDouble(rival -> mostGpusOf(rival) / rival.getWeight()));
    double left = gpuShareOf(parent);
    double weights = rivals.stream().mapToDouble(Schedulable::getWeight).sum();
    for (Schedulable rival : rivals) {
      double share = Math.min(mostGpusOf(rival), left * rival.getWeight() / weights);
      if (rival == it) {
        return Math.max(share, Observation.gpusIn(it.getMinShare()));
      }
      left -= share;
      weights -= rival.getWeight();
    }
    return 0;
  }

  private static double mostGpusOf(Schedulable it) {
    return Math.min(gpuDemandOf(it), Observation.gpusIn(it.getMaxShare()));
  }

  /** A parent's own figure leaves GPUs out. */
  private static double gpuDemandOf(Schedulable it) {
    return it instanceof FSQueue queue && !(it instanceof FSLeafQueue)
        ? queue.getChildQueues().stream().mapToDouble(FairPreemption::mostGpusOf).sum() : Observation.gpusIn(it.getDemand());
  }
}
