package allotter.yarn.oracle;

import static allotter.yarn.oracle.CapacitySide.labelOf;
import static allotter.yarn.oracle.CapacitySide.lineage;
import static allotter.yarn.oracle.CapacitySide.nextSizeOf;
import static allotter.yarn.oracle.CapacitySide.used;

import allotter.yarn.rig.Fakes;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.IntraQueueCandidatesSelector;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.ProportionalCapacityPreemptionPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractParentQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerApp;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;
import org.apache.hadoop.yarn.util.resource.Resources;

/** The CapacityScheduler's preemption policy, with the concessions that spare some of its victims. */
final class CapacityPreemption implements Preemption {
  /** The nodes on which it has killed since apps or nodes last changed. Only a reservation keeps their room for the starved app. */
  final Set<NodeId> cleared = new HashSet<>();
  private final CapacitySide side;
  private final CapacityScheduler scheduler;
  private final Set<Concession> concessions;
  /** Null if preemption is off. */
  private final ProportionalCapacityPreemptionPolicy policy;

  CapacityPreemption(CapacitySide side, CapacityScheduler scheduler, Set<Concession> concessions, boolean isOn) {
    this.side = side;
    this.scheduler = scheduler;
    this.concessions = concessions;
    policy = isOn ? new ProportionalCapacityPreemptionPolicy(side.rig().context(), scheduler, scheduler.getClock()) : null;
  }

  private Stream<FiCaSchedulerApp> activeApps() {
    return side.leaves().stream().flatMap(leaf -> leaf.getApplications().stream());
  }

  /** A borrowed container has the label that it asked for, which is none. */
  private String partitionOf(RMContainer container) {
    return scheduler.getNode(container.getNodeId()).getPartition();
  }

  private Resource whole(String label) {
    return side.rig().context().getNodeLabelManager().getResourceByLabel(label, scheduler.getClusterResource());
  }

  private int compare(String label, Resource a, Resource b) {
    return scheduler.getResourceCalculator().compare(whole(label), a, b);
  }

  @Override
  public long intervalMs() {
    return policy == null ? 0 : policy.getMonitoringInterval();
  }

  @Override
  public void round() {
    boolean hasTaker = !concessions.contains(Concession.NEEDLESS_KILLS) || activeApps().anyMatch(app ->
        side.leaves().stream().anyMatch(giver -> isOwed(app, giver, 0, nextSizeOf(app))));
    boolean hasVictim = !concessions.contains(Concession.CAPACITY_VICTIMS) || activeApps().anyMatch(this::canSpareOne);
    if (hasTaker && hasVictim || activeApps().anyMatch(this::hasClaimOutsideGuarantees)) {
      List<RMContainer> before = !concessions.contains(Concession.RESERVATIONS) ? List.of()
          : activeApps().flatMap(app -> app.getLiveContainers().stream()).toList();
      policy.editSchedule();
      side.rig().deliverPreemptions(victim -> (!concessions.contains(Concession.CAPACITY_VICTIMS) || canSpare(victim, hasTaker))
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
    if (!parentLags(leaf, holder.getCSLeafQueue(), label, victim.getAllocatedResource())) {
      ideal = Resources.componentwiseMin(ideal, leaf.getEffectiveCapacity(label));
    }
    // A master is all that its app wants for now, so its share shows no more.
    return taker.isWaitingForAMContainer() || mayReclaim(taker, holder, victim)
        || isChosenWithinLeaf(victim) && mayTakeWithinLeaf(taker, holder, victim)
        || compare(label, Resources.add(used(leaf, label), nextSizeOf(taker)), ideal) < 0;
  }

  /** Whether the app may take the container, and lacks room where that would make some. */
  private boolean gains(FiCaSchedulerApp taker, RMContainer victim) {
    FiCaSchedulerApp holder = scheduler.getApplicationAttempt(victim.getApplicationAttemptId());
    String label = labelOf(taker);
    if (holder == null || !partitionOf(victim).equals(label) || !mayTake(taker, victim)) {
      return false;
    }
    if (isChosenWithinLeaf(victim) && !(mayTakeWithinLeaf(taker, holder, victim) && isWithinUserLimit(taker, label))) {
      return false;
    }
    Resource size = nextSizeOf(taker);
    List<CSQueue> full = lineage(taker.getCSLeafQueue())
        .filter(queue -> !side.fits(Resources.add(used(queue, label), size), queue.getEffectiveMaxCapacity(label))).toList();
    SchedulerNode node = scheduler.getNode(victim.getNodeId());
    boolean lacksGpus = Observation.gpusIn(size) > Observation.gpusIn(node.getUnallocatedResource());
    return (!lacksGpus || Observation.gpusIn(victim.getAllocatedResource()) > 0)
        && lineage(holder.getCSLeafQueue()).toList().containsAll(full) && side.fits(size, node.getTotalResource())
        && (!full.isEmpty() || !side.fits(size, node.getUnallocatedResource()));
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
        && compare(label, leaf.getUser(holder.getUser()).getUsed(label), side.userLimitOf(holder, label)) > 0;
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
    Runnable undo = concessions.contains(Concession.USERS_BY_PARTITION)
        ? CapacityHeartbeat.countOnlyUsersOf(label, leaf) : () -> {};
    boolean isWithin = compare(label, leaf.getUser(app.getUser()).getUsed(label), side.userLimitOf(app, label)) <= 0;
    undo.run();
    return isWithin;
  }

  /**
   * Whether, where their paths part, the leaf is beneath a parent that is served less well than the giver's side,
   * even once {@code moved} has changed hands, which must leave that side its guarantee.
   */
  private boolean parentLags(AbstractLeafQueue leaf, AbstractLeafQueue giver, String label, Resource moved) {
    return lineage(leaf).skip(1).anyMatch(own -> lineage(giver).anyMatch(other ->
        own.getParent() == other.getParent()
        && (Resources.isNone(moved) || partOfGuarantee(other, label, Resources.subtract(used(other, label), moved)) >= 1)
        && (outranks(own, other) ? 1 : partOfGuarantee(own, label, Resources.add(used(own, label), moved)))
        < partOfGuarantee(other, label, Resources.subtract(used(other, label), moved))));
  }

  /** Then all that is left beyond their guarantees is its due. */
  private static boolean outranks(CSQueue own, CSQueue sibling) {
    return own.getPriority().getPriority() > sibling.getPriority().getPriority()
        && ((AbstractParentQueue) own.getParent()).getQueueOrderingPolicy().getConfigName().equals("priority-utilization");
  }

  private float partOfGuarantee(CSQueue queue, String label, Resource used) {
    return scheduler.getResourceCalculator().divide(whole(label), used, queue.getEffectiveCapacity(label));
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

  /**
   * Whether, in each type that the taker lacks on the victim's node, its leaf is under its guarantee and the giver above.
   * Between containers that both have GPUs, those alone decide.
   */
  private boolean isOwedWhatIsShort(FiCaSchedulerApp taker, AbstractLeafQueue giver, RMContainer victim) {
    String label = partitionOf(victim);
    Resource lack = Resources.subtract(nextSizeOf(taker), scheduler.getNode(victim.getNodeId()).getUnallocatedResource());
    int[] types = IntStream.range(0, lack.getResources().length).filter(type -> amount(lack, type) > 0).toArray();
    if (types.length > 0 && Observation.gpusIn(nextSizeOf(taker)) > 0 && Observation.gpusIn(victim.getAllocatedResource()) > 0) {
      types = new int[] {ResourceUtils.getResourceTypeIndex().get(ResourceInformation.GPU_URI)};
    }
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
        && lineage(leaf).anyMatch(queue -> !side.fits(used(queue, label), queue.getEffectiveMaxCapacity(label))
        && !Resources.isNone(queue.getQueueResourceUsage().getPending(label)));
  }

  @Override
  public boolean isOwedRoom(SchedulerApplicationAttempt attempt) {
    var app = (FiCaSchedulerApp) attempt;
    Resource lack = Resources.subtract(app.getCSLeafQueue().getEffectiveCapacity(labelOf(app)),
        used(app.getCSLeafQueue(), labelOf(app)));
    return Observation.gpusIn(nextSizeOf(app)) > 0 && Observation.gpusIn(lack) > 0;
  }
}
