package allotter.yarn.scheduler;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.NodeAttribute;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.scheduler.SchedulerRequestKey;

/** A node, with the engine's id of each of its containers. */
final class HostedNode extends SchedulerNode {
  private static final PrivateField COUNT = new PrivateField(SchedulerNode.class, "numContainers");

  final long key;
  private final Engine engine;
  private final Map<ContainerId, Long> engineIds = new HashMap<>();
  private List<Engine.Running> adopting = List.of();
  private boolean isDraining;

  HostedNode(long key, Engine engine, RMNode node, boolean hasPortInName) {
    super(node, hasPortInName);
    this.key = key;
    this.engine = engine;
  }

  /** A pass must follow. */
  void join(List<Engine.Running> running) {
    adopting = running;
    engine.addNode(this, running);
  }

  /** By their full names. */
  Map<String, String> attributes() {
    Map<String, String> all = new HashMap<>();
    for (NodeAttribute it : Objects.requireNonNullElse(getNodeAttributes(), Set.<NodeAttribute>of())) {
      all.put(it.getAttributeKey().getAttributePrefix() + "/" + it.getAttributeKey().getAttributeName(), it.getAttributeValue());
    }
    return all;
  }

  void adopted(long engineId, int position) {
    engineIds.put(adopting.get(position).container().getContainerId(), engineId);
    // The oldest come first, whatever their positions.
    if (engineIds.size() == adopting.size()) {
      adopting = List.of();
    }
  }

  void setDraining(boolean drains) {
    if (drains != isDraining) {
      isDraining = drains;
      engine.drainNode(key, drains);
    }
  }

  void allocate(long engineId, RMContainer container) {
    enter(engineId, container);
    allocateContainer(container);
  }

  /** For {@link Prefetch}. The number means nothing. Only the holder of the scheduler's lock changes the engine's ids. */
  long touch(ContainerId container) {
    return engineIds.getOrDefault(container, 0L);
  }

  void enter(long engineId, RMContainer container) {
    engineIds.put(container.getContainerId(), engineId);
  }

  long engineIdOf(RMContainer container) throws YarnException {
    Long engineId = engineIds.get(container.getContainerId());
    if (engineId == null) {
      throw new YarnException("Only a guaranteed container is resized");
    }
    return engineId;
  }

  void leaveEngine(ContainerId container) {
    Long engineId = engineIds.remove(container);
    if (engineId != null) {
      engine.release(engineId);
    }
  }

  /** For a container that changes its size or its kind. */
  synchronized void recount(Container old, Container changed) {
    super.updateResourceForReleasedContainer(old);
    if (changed.getExecutionType() == ExecutionType.GUARANTEED) {
      deductUnallocatedResource(changed.getResource());
      // YARN counts a container only with a new record of it, which would forget that it is launched.
      COUNT.set(this, getNumContainers() + 1);
    }
  }

  /** Null if it has ended. Only preemption and updates ask, so a search will do. */
  RMContainer find(long engineId) {
    return engineIds.entrySet().stream().filter(it -> it.getValue() == engineId).findAny()
        .map(it -> getContainer(it.getKey())).filter(it -> !it.completed()).orElse(null);
  }

  /** A container that has been launched gets here only once its NodeManager says that it is gone. */
  @Override
  protected synchronized void updateResourceForReleasedContainer(Container container) {
    super.updateResourceForReleasedContainer(container);
    leaveEngine(container.getId());
  }

  @Override
  public void reserveResource(SchedulerApplicationAttempt attempt, SchedulerRequestKey ask, RMContainer container) {
    throw new UnsupportedOperationException("The engine keeps the reservations");
  }

  @Override
  public void unreserveResource(SchedulerApplicationAttempt attempt) {
    throw new UnsupportedOperationException("The engine keeps the reservations");
  }
}
