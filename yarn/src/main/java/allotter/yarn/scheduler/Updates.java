package allotter.yarn.scheduler;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerUpdateType;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.UpdateContainerRequest;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.metrics.OpportunisticSchedulerMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.RMServerUtils;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.util.resource.Resources;

/**
 * An attempt's requests to resize, promote or demote containers. A change is made in YARN's records as the engine
 * decides it, and the app hears of it in its next allocate call. The caller holds the scheduler's lock.
 */
final class Updates {
  private final AllotterScheduler scheduler;
  private final HostedAttempt attempt;
  /** Those that wait for the engine. */
  private final Map<ContainerId, UpdateContainerRequest> waiting = new HashMap<>();
  /** The engine names a promotion by its ticket, since two attempts' containers can have one number. */
  private final Map<Long, ContainerId> promotions = new HashMap<>();
  private long nextTicket;

  Updates(AllotterScheduler scheduler, HostedAttempt attempt) {
    this.scheduler = scheduler;
    this.attempt = attempt;
  }

  void request(ContainerUpdates updates) {
    updates.getDecreaseRequests().forEach(this::request);
    updates.getDemotionRequests().forEach(this::request);
    updates.getIncreaseRequests().forEach(this::request);
    updates.getPromotionRequests().forEach(this::request);
  }

  /** Takes back an increase that the container's node has not confirmed in time. */
  void rollBack(RMContainer container) {
    if (Resources.fitsIn(container.getLastConfirmedResource(), container.getAllocatedResource())) {
      request(UpdateContainerRequest.newInstance(container.getContainer().getVersion(), container.getContainerId(),
          ContainerUpdateType.DECREASE_RESOURCE, container.getLastConfirmedResource(), null));
    }
  }

  void resized(HostedNode node, RMContainer container, Resource size) {
    UpdateContainerRequest request = waiting.remove(container.getContainerId());
    // The engine also answers the withdrawal of a growth.
    if (request != null) {
      change(node, container, size, ExecutionType.GUARANTEED, request.getContainerUpdateType());
    }
  }

  /** Does nothing if the container waits for nothing. */
  void refused(ContainerId container, String why) {
    UpdateContainerRequest request = waiting.get(container);
    if (request != null) {
      forget(container);
      attempt.refuse(request, why);
    }
  }

  /** A promotion's ask has the node's old label. */
  void refusePromotion(ContainerId container) {
    if (promotions.containsValue(container)) {
      refused(container, "Its node has changed its label");
    }
  }

  void promoted(HostedNode node, long engineId, long ticket) {
    RMContainer container = attempt.getRMContainer(promotions.remove(ticket));
    waiting.remove(container.getContainerId());
    change(node, container, container.getAllocatedResource(), ExecutionType.GUARANTEED,
        ContainerUpdateType.PROMOTE_EXECUTION_TYPE);
    node.enter(engineId, container);
    OpportunisticSchedulerMetrics.getMetrics().incrReleasedOppContainers(1);
  }

  boolean isEmpty() {
    return waiting.isEmpty();
  }

  /** For a container that has ended. */
  void forget(ContainerId container) {
    if (!waiting.isEmpty() && waiting.remove(container) != null) {
      promotions.entrySet().removeIf(it -> {
        if (it.getValue().equals(container)) {
          scheduler.engine.cancelPromotion(attempt.app.key, it.getKey());
        }
        return it.getValue().equals(container);
      });
    }
  }

  /** For an attempt that ends, whose containers may run on. */
  void withdrawAll() {
    for (ContainerId id : List.copyOf(waiting.keySet())) {
      RMContainer container = attempt.getRMContainer(id);
      forget(id);
      if (container.getExecutionType() == ExecutionType.GUARANTEED) {
        try {
          scheduler.engine.resize(scheduler.getSchedulerNode(container.getNodeId()).engineIdOf(container),
              container.getAllocatedResource());
        } catch (YarnException refusal) {
          throw new IllegalStateException("a container's own size is refused", refusal);
        }
      }
    }
  }

  private void request(UpdateContainerRequest request) {
    // The ResourceManager has looked the container up among those of all apps.
    RMContainer container = attempt.getRMContainer(request.getContainerId());
    HostedNode node = container == null ? null : scheduler.getSchedulerNode(container.getNodeId());
    try {
      if (node == null || container.completed()) {
        throw new YarnException("INVALID_CONTAINER_ID");
      }
      check(container, request);
      start(node, container, request);
    } catch (YarnException refusal) {
      attempt.refuse(request, refusal.getMessage());
    }
  }

  /** The ResourceManager does not check that an update is what its type says. */
  private void check(RMContainer container, UpdateContainerRequest request) throws YarnException {
    boolean isGuaranteed = container.getExecutionType() == ExecutionType.GUARANTEED;
    Resource size = container.getAllocatedResource();
    ContainerUpdateType type = request.getContainerUpdateType();
    boolean isTrue = switch (type) {
      case INCREASE_RESOURCE -> isGuaranteed && Resources.fitsIn(size, request.getCapability());
      case DECREASE_RESOURCE -> isGuaranteed && Resources.fitsIn(request.getCapability(), size);
      case PROMOTE_EXECUTION_TYPE -> !isGuaranteed;
      case DEMOTE_EXECUTION_TYPE -> isGuaranteed;
    };
    if (!isTrue) {
      throw new YarnException("That is no " + type + " of a container that is " + container.getExecutionType() + " and has "
          + size);
    }
    // A new size replaces one that waits.
    boolean isResize = type == ContainerUpdateType.INCREASE_RESOURCE || type == ContainerUpdateType.DECREASE_RESOURCE;
    if (attempt.hasUnheard(container) || waiting.containsKey(container.getContainerId()) && !isResize) {
      throw new YarnException(RMServerUtils.UPDATE_OUTSTANDING_ERROR);
    }
  }

  private void start(HostedNode node, RMContainer container, UpdateContainerRequest request) throws YarnException {
    switch (request.getContainerUpdateType()) {
      case DEMOTE_EXECUTION_TYPE -> {
        demote(node, container);
        return;
      }
      case PROMOTE_EXECUTION_TYPE -> {
        scheduler.engine.promote(attempt.app.key, nextTicket, node, container);
        promotions.put(nextTicket++, container.getContainerId());
      }
      default -> scheduler.engine.resize(node.engineIdOf(container), request.getCapability());
    }
    waiting.put(container.getContainerId(), request);
  }

  private void demote(HostedNode node, RMContainer container) throws YarnException {
    if (container.isAMContainer() || attempt.getOpportunisticContainerContext() == null) {
      throw new YarnException(container.isAMContainer() ? "A master cannot be demoted" : "Opportunistic containers are off");
    }
    node.leaveEngine(container.getContainerId());
    change(node, container, container.getAllocatedResource(), ExecutionType.OPPORTUNISTIC,
        ContainerUpdateType.DEMOTE_EXECUTION_TYPE);
    OpportunisticSchedulerMetrics.getMetrics().incrAllocatedOppContainers(1);
  }

  private void change(HostedNode node, RMContainer container, Resource size, ExecutionType kind, ContainerUpdateType type) {
    Container old = container.getContainer();
    // A new record, since the old one may be in a reply that is being written.
    Container changed = Container.newInstance(old.getId(), old.getNodeId(), old.getNodeHttpAddress(), size, old.getPriority(),
        null, kind);
    changed.setVersion(old.getVersion());
    changed.setAllocationRequestId(old.getAllocationRequestId());
    changed.setAllocationTags(old.getAllocationTags());
    changed.setExposedPorts(old.getExposedPorts());
    node.recount(old, changed);
    attempt.replace(container, changed, type);
  }
}
