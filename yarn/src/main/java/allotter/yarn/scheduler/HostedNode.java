package allotter.yarn.scheduler;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.scheduler.SchedulerRequestKey;

/** A node, with the engine's id of each of its containers. */
final class HostedNode extends SchedulerNode {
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

  /** Enters the engine under its present label. A pass must follow. */
  void join(List<Engine.Running> running) {
    engineIds.clear();
    adopting = running;
    engine.addNode(this, getPartition(), running);
    if (isDraining) {
      engine.drainNode(key, true);
    }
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
    engineIds.put(container.getContainerId(), engineId);
    allocateContainer(container);
  }

  /** Null if it has ended. Only preemption asks, so a search will do. */
  RMContainer find(long engineId) {
    return engineIds.entrySet().stream().filter(it -> it.getValue() == engineId).findAny()
        .map(it -> getContainer(it.getKey())).filter(it -> !it.completed()).orElse(null);
  }

  /** A container that has been launched gets here only once its NodeManager says that it is gone. */
  @Override
  protected synchronized void updateResourceForReleasedContainer(Container container) {
    super.updateResourceForReleasedContainer(container);
    Long engineId = engineIds.remove(container.getId());
    if (engineId != null) {
      engine.release(engineId);
    }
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
