package allotter.yarn.scheduler;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationResourceUsageReport;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.ContainerUpdateType;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.UpdateContainerError;
import org.apache.hadoop.yarn.api.records.UpdateContainerRequest;
import org.apache.hadoop.yarn.server.api.ContainerType;
import org.apache.hadoop.yarn.server.resourcemanager.ClusterMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.RMAuditLogger;
import org.apache.hadoop.yarn.server.resourcemanager.RMAuditLogger.AuditConstants;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerFinishedEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerState;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerUpdatesAcquiredEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeUpdateContainerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.Allocation;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AppSchedulingInfo;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.NodeType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.Queue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceUsage;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.utils.BuilderUtils;
import org.apache.hadoop.yarn.util.resource.ResourceCalculator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An attempt's records of its containers. Each is counted under the label that it was granted with. */
final class HostedAttempt extends SchedulerApplicationAttempt {
  private static final Logger AUDIT = LoggerFactory.getLogger(RMAuditLogger.class);
  private static final PrivateField IS_PENDING = new PrivateField(AppSchedulingInfo.class, "pending");
  private static final PrivateField NEXT_ID = new PrivateField(AppSchedulingInfo.class, "containerIdCounter");
  private static final PrivateField USAGE_LOCK = new PrivateField(ResourceUsage.class, "writeLock");
  private static final PrivateField FIRST_GRANT =
      new PrivateField(SchedulerApplicationAttempt.class, "firstContainerAllocatedTime");

  final HostedApp app;
  final RequestReader reader;
  final Asks asks;
  final Updates updates;
  /** The containers that are about to be preempted. */
  final Set<ContainerId> warned = ConcurrentHashMap.newKeySet();

  /** The members of a gang, until it is whole. */
  private final List<RMContainer> gathering = new ArrayList<>();
  /** The changes that the app has yet to hear of. */
  private final Map<RMContainer, ContainerUpdateType> changed = new LinkedHashMap<>();

  private final Tallies tallies;
  /** Most apps have one size. */
  private Tallies.Tally lastTally;
  private boolean hasRun;

  HostedAttempt(ApplicationAttemptId id, HostedApp app, AllotterScheduler scheduler, RMContext context) {
    super(id, app.getUser(), app.getQueue(), app.getQueue().getAbstractUsersManager(), context);
    this.app = app;
    tallies = scheduler.tallies;
    reader = new RequestReader(context, id.getApplicationId(), scheduler.isCapacity, scheduler.engine.enforcesOnlyMemory);
    asks = new Asks(this, scheduler.engine);
    updates = new Updates(scheduler, this);
    setPriority(app.getPriority());
  }

  void grant(HostedNode node, long engineId, Ask ask, NodeType wanted, NodeType got) {
    ContainerId id = ContainerId.newContainerId(attemptId, getNewContainerId());
    Container record = BuilderUtils.newContainer(id, node.getNodeID(), node.getHttpAddress(), ask.size,
        ask.key.getPriority(), null, ask.key.getAllocationRequestId());
    var container = new RMContainerImpl(record, ask.key, attemptId, node.getNodeID(), getUser(), rmContext,
        node.getPartition());
    container.setQueueName(queue.getQueueName());
    if (ask.terms != null) {
      record.setAllocationTags(ask.terms.tags());
      container.setAllocationTags(ask.terms.tags());
    }
    node.allocate(engineId, container);
    writeLock.lock();
    try {
      liveContainers.put(id, container);
      (ask.isOfGang() ? gathering : newlyAllocatedContainers).add(container);
      count(container, got);
      container.handle(new RMContainerEvent(id, RMContainerEventType.START));
    } finally {
      writeLock.unlock();
    }

    incNumAllocatedContainers(got, wanted);
    recordContainerAllocationTime(container.getCreationTime());
    ClusterMetrics.getMetrics().incrNumContainerAssigned();
    audit(AuditConstants.ALLOC_CONTAINER, container);
  }

  /** What the previous master never heard of its containers. */
  void inherit(HostedAttempt previous) {
    warned.addAll(previous.warned);
    previous.writeLock.lock();
    try {
      changed.putAll(previous.changed);
      previous.changed.clear();
    } finally {
      previous.writeLock.unlock();
    }
  }

  /** One reply then has all of the gang's members. */
  void startGang() {
    writeLock.lock();
    try {
      newlyAllocatedContainers.addAll(gathering);
      gathering.clear();
    } finally {
      writeLock.unlock();
    }
  }

  /** Gives a container another size or kind. */
  void replace(RMContainer container, Container record, ContainerUpdateType type) {
    writeLock.lock();
    try {
      if (container.getExecutionType() == ExecutionType.GUARANTEED) {
        uncount(container);
      }
      removeRMContainer(record.getId());
      ((RMContainerImpl) container).setContainer(record);
      // Entered first, or one that an earlier attempt started would be told of again.
      liveContainers.put(record.getId(), container);
      addRMContainer(record.getId(), container);
      if (record.getExecutionType() == ExecutionType.GUARANTEED) {
        count(container, null);
      }
      warned.remove(record.getId());
      changed.put(container, type);
    } finally {
      writeLock.unlock();
    }
  }

  void refuse(UpdateContainerRequest request, String why) {
    addToUpdateContainerErrors(UpdateContainerError.newInstance(why, request));
  }

  /** For {@link Prefetch}. The number means nothing. */
  long touch() {
    return writeLock.getHoldCount() + newlyAllocatedContainers.size() + warned.size() + gathering.size() + changed.size()
        + (asks.awaitsMaster() ? 1 : 0) + attemptResourceUsage.getClass().hashCode() + Objects.hashCode(lastTally);
  }

  /** As {@link #touch}. */
  long touchForGrant() {
    return ((AtomicLong) NEXT_ID.get(appSchedulingInfo)).get() + ((AtomicLong) FIRST_GRANT.get(this)).get() + liveContainers.size()
        + queue.getQueueName().length();
  }

  /** As {@link #touch}. */
  long touchUsage() {
    Resource used = attemptResourceUsage.getUsed();
    return used.getMemorySize() + used.getVirtualCores()
        + ((ReentrantReadWriteLock.WriteLock) USAGE_LOCK.get(attemptResourceUsage)).getHoldCount();
  }

  boolean hasUnheard(RMContainer container) {
    readLock.lock();
    try {
      return changed.containsKey(container) || newlyAllocatedContainers.contains(container);
    } finally {
      readLock.unlock();
    }
  }

  /** Ends a container, and tells whether the app had yet to hear of it. */
  boolean end(RMContainer container, ContainerStatus status, RMContainerEventType event) {
    writeLock.lock();
    try {
      if (liveContainers.remove(container.getContainerId()) == null) {
        return false;
      }
      boolean isUnheard = newlyAllocatedContainers.remove(container);
      warned.remove(container.getContainerId());
      // An unheard container has no transition for these.
      container.handle(new RMContainerFinishedEvent(container.getContainerId(), status,
          isUnheard ? RMContainerEventType.KILL : event));
      uncount(container);
      if (status.getExitStatus() == ContainerExitStatus.PREEMPTED) {
        countPreempted(queue.getMetrics(), container.getAllocatedResource(),
            (container.getFinishTime() - container.getCreationTime()) / 1000);
      }
      // The cached resource-seconds count this container, as do the attempt's metrics from now on.
      lastMemoryAggregateAllocationUpdateTime = -1;
      audit(AuditConstants.RELEASE_CONTAINER, container);
      return isUnheard;
    } finally {
      writeLock.unlock();
    }
  }

  /** The containers that the app has yet to hear of. */
  List<RMContainer> unheard() {
    readLock.lock();
    try {
      return List.copyOf(newlyAllocatedContainers);
    } finally {
      readLock.unlock();
    }
  }

  /** The answer to an allocate call. It signs tokens, so it is made outside the scheduler's lock. */
  Allocation collect(Resource headroom) {
    setHeadroom(headroom);
    setApplicationHeadroomForMetrics(headroom);
    List<Container> granted = pullNewlyAllocatedContainers();
    List<Container> inherited = pullPreviousAttemptContainers();
    Map<ContainerUpdateType, List<Container>> updated = pullChanged();
    return new Allocation(granted, headroom, warned.isEmpty() ? null : Set.copyOf(warned), null, null, pullUpdatedNMTokens(),
        updated.get(ContainerUpdateType.INCREASE_RESOURCE), updated.get(ContainerUpdateType.DECREASE_RESOURCE),
        updated.get(ContainerUpdateType.PROMOTE_EXECUTION_TYPE), updated.get(ContainerUpdateType.DEMOTE_EXECUTION_TYPE),
        inherited, null);
  }

  private Map<ContainerUpdateType, List<Container>> pullChanged() {
    writeLock.lock();
    try {
      if (changed.isEmpty()) {
        return Map.of();
      }
      Map<ContainerUpdateType, List<Container>> byType = new HashMap<>();
      changed.keySet().removeIf(RMContainer::completed);
      changed.forEach((container, type) -> byType.computeIfAbsent(type, unused -> new ArrayList<>())
          .add(reissue(container, type)));
      changed.clear();
      return byType;
    } finally {
      writeLock.unlock();
    }
  }

  /** Gives a changed container its next version and token. Its node hears of it from the app, or else from here. */
  private Container reissue(RMContainer container, ContainerUpdateType type) {
    Container record = container.getContainer();
    record.setVersion(record.getVersion() + 1);
    record.setContainerToken(rmContext.getContainerTokenSecretManager().createContainerToken(record.getId(), record.getVersion(),
        record.getNodeId(), getUser(), record.getResource(), record.getPriority(), container.getCreationTime(),
        rmContext.getRMApps().get(getApplicationId()).getApplicationSubmissionContext().getLogAggregationContext(),
        container.getNodeLabelExpression(), ContainerType.TASK, record.getExecutionType(), record.getAllocationRequestId(),
        container.getAllocationTags()));
    if (type == ContainerUpdateType.DECREASE_RESOURCE || ((AllotterScheduler) rmContext.getScheduler())
        .shouldContainersBeAutoUpdated()) {
      rmContext.getDispatcher().getEventHandler().handle(new RMNodeUpdateContainerEvent(record.getNodeId(),
          Map.of(record, type)));
    } else {
      container.handle(new RMContainerUpdatesAcquiredEvent(record.getId(), type == ContainerUpdateType.INCREASE_RESOURCE));
    }
    return record;
  }

  void explain(String reason) {
    rmContext.getRMApps().get(getApplicationId()).getCurrentAppAttempt().updateAMLaunchDiagnostics(reason);
  }

  /** In a capacity queue, the part of the queue is that of its guarantee on the master's label. */
  @Override
  public ApplicationResourceUsageReport getResourceUsageReport() {
    ApplicationResourceUsageReport report = super.getResourceUsageReport();
    QueueTerms terms = ((HostedQueue) getQueue()).terms;
    if (!terms.isFair()) {
      String label = getAppAMNodePartitionName();
      Resource whole = rmContext.getNodeLabelManager().getResourceByLabel(label, null);
      Resource guarantee = terms.guaranteeIn(label);
      ResourceCalculator calculator = rmContext.getScheduler().getResourceCalculator();
      report.setQueueUsagePercentage(calculator.isAllInvalidDivisor(whole) || calculator.isAllInvalidDivisor(guarantee) ? 0
          : 100 * calculator.divide(whole, report.getUsedResources(), guarantee));
    }
    return report;
  }

  @Override
  public boolean recoverContainer(SchedulerNode node, RMContainer container) {
    if (container.getState() == RMContainerState.COMPLETED) {
      return false;
    }
    addRMContainer(container.getContainerId(), container);
    if (container.getExecutionType() == ExecutionType.GUARANTEED) {
      count(container, null);
    }
    return true;
  }

  @Override
  public void move(Queue target) {
    writeLock.lock();
    try {
      for (RMContainer container : liveContainers.values()) {
        ((RMContainerImpl) container).setQueueName(target.getQueueName());
        if (container.getExecutionType() == ExecutionType.GUARANTEED) {
          String label = container.getNodeLabelExpression();
          tallyOf(label, container.getAllocatedResource()).release();
          tallies.of((HostedQueueMetrics) target.getMetrics(), getUser(), label, container.getAllocatedResource()).allocate(null);
        }
      }
      asks.whileUncounted(() -> {
        if (!isStopped) {
          appSchedulingInfo.move(target);
        }
        queue = target;
        lastTally = null;
      });
    } finally {
      writeLock.unlock();
    }
  }

  /** The caller holds the scheduler's lock. */
  Tallies.Tally tallyOf(String label, Resource size) {
    if (lastTally == null || !lastTally.isOf(label, size)) {
      lastTally = tallies.of((HostedQueueMetrics) queue.getMetrics(), getUser(), label, size);
    }
    return lastTally;
  }

  private void count(RMContainer container, NodeType locality) {
    if (!hasRun) {
      hasRun = true;
      IS_PENDING.set(appSchedulingInfo, false);
      queue.getMetrics().runAppAttempt(getApplicationId(), getUser(), getUnmanagedAM());
    }
    Resource size = container.getContainer().getResource();
    tallyOf(container.getNodeLabelExpression(), size).allocate(locality);
    attemptResourceUsage.incUsed(container.getNodeLabelExpression(), size);
  }

  private void uncount(RMContainer container) {
    Resource size = container.getContainer().getResource();
    attemptResourceUsage.decUsed(container.getNodeLabelExpression(), size);
    tallyOf(container.getNodeLabelExpression(), size).release();
  }

  private static void countPreempted(QueueMetrics metrics, Resource size, long seconds) {
    metrics.preemptContainer();
    metrics.updatePreemptedResources(size);
    metrics.updatePreemptedForCustomResources(size);
    metrics.updatePreemptedMemoryMBSeconds(size.getMemorySize() * seconds);
    metrics.updatePreemptedVcoreSeconds(size.getVirtualCores() * seconds);
    metrics.updatePreemptedSecondsForCustomResources(size, seconds);
  }

  private void audit(String operation, RMContainer container) {
    if (!AUDIT.isInfoEnabled()) {
      return;
    }
    String label = container.getNodeLabelExpression();
    RMAuditLogger.logSuccess(getUser(), operation, "SchedulerApp", getApplicationId(), container.getContainerId(),
        container.getAllocatedResource(), queue.getQueueName(), label.isEmpty() ? null : label);
  }
}
