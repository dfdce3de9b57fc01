package allotter.yarn.scheduler;

import java.util.HashMap;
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

/**
 * An attempt's requests to resize, promote or demote containers. A change is made in YARN's records as the engine
 * decides it, and the app hears of it in its next allocate call. The caller holds the scheduler's lock.
 */
final class Updates {
  private final AllotterScheduler scheduler;
  private final HostedAttempt attempt;
  /** Those that wait for the engine, by the container's number. */
  private final Map<Long, UpdateContainerRequest> waiting = new HashMap<>();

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
    request(UpdateContainerRequest.newInstance(container.getContainer().getVersion(), container.getContainerId(),
        ContainerUpdateType.DECREASE_RESOURCE, container.getLastConfirmedResource(), null));
  }

  void resized(HostedNode node, RMContainer container, Resource size) {
    UpdateContainerRequest request = waiting.remove(container.getContainerId().getContainerId());
    // An earlier attempt may have asked for it.
    change(node, container, size, ExecutionType.GUARANTEED,
        request == null ? ContainerUpdateType.INCREASE_RESOURCE : request.getContainerUpdateType());
  }

  void refused(ContainerId container, String why) {
    UpdateContainerRequest request = waiting.remove(container.getContainerId());
    if (request != null) {
      refuse(request, why);
    }
  }

  void promoted(HostedNode node, long engineId, long number) {
    RMContainer container = attempt.getRMContainer(waiting.remove(number).getContainerId());
    change(node, container, container.getAllocatedResource(), ExecutionType.GUARANTEED,
        ContainerUpdateType.PROMOTE_EXECUTION_TYPE);
    node.enter(engineId, container);
    OpportunisticSchedulerMetrics.getMetrics().incrReleasedOppContainers(1);
  }

  /** For a container that has ended. */
  void forget(ContainerId container) {
    if (!waiting.isEmpty() && waiting.remove(container.getContainerId()) != null) {
      scheduler.engine.cancelPromotion(attempt.app.key, container.getContainerId());
    }
  }

  private void request(UpdateContainerRequest request) {
    // The ResourceManager has looked the container up among those of all apps.
    RMContainer container = attempt.getRMContainer(request.getContainerId());
    HostedNode node = container == null ? null : scheduler.getSchedulerNode(container.getNodeId());
    long number = request.getContainerId().getContainerId();
    boolean mayReplace = request.getContainerUpdateType() == ContainerUpdateType.DECREASE_RESOURCE
        || request.getContainerUpdateType() == ContainerUpdateType.INCREASE_RESOURCE;
    if (node == null || container.completed()) {
      refuse(request, "INVALID_CONTAINER_ID");
    } else if (attempt.hasUnheard(container) || waiting.containsKey(number) && !mayReplace) {
      refuse(request, RMServerUtils.UPDATE_OUTSTANDING_ERROR);
    } else {
      try {
        start(node, container, request);
      } catch (YarnException refusal) {
        refuse(request, refusal.getMessage());
      }
    }
  }

  private void start(HostedNode node, RMContainer container, UpdateContainerRequest request) throws YarnException {
    long number = request.getContainerId().getContainerId();
    switch (request.getContainerUpdateType()) {
      case DEMOTE_EXECUTION_TYPE -> {
        demote(node, container);
        return;
      }
      case PROMOTE_EXECUTION_TYPE -> scheduler.engine.promote(attempt.app.key, number, node, container);
      default -> scheduler.engine.resize(node.engineIdOf(container), request.getCapability());
    }
    waiting.put(number, request);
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

  private void refuse(UpdateContainerRequest request, String why) {
    attempt.refuse(request, why);
  }
}
