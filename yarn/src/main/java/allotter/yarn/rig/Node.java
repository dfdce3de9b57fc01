package allotter.yarn.rig;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerState;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.UpdatedContainerInfo;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.util.resource.Resources;

/** A node of a {@link Rig}. */
public final class Node {
  private static final int NODES_IN_A_RACK = 40;

  private final Rig rig;
  private final RMNode handle;
  private final SchedulerNode state;
  private List<ContainerStatus> finished = new ArrayList<>();

  Node(Rig rig, int index, Resource size, String rack, String label) {
    this.rig = rig;
    NodeId id = NodeId.newInstance("n" + index, 1);
    Set<String> labels = label.isEmpty() ? Set.of() : Set.of(label);
    try {
      if (!labels.isEmpty()) {
        rig.context().getNodeLabelManager().replaceLabelsOnNode(Map.of(id, labels));
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    handle = Fakes.of(RMNode.class, method -> switch (method) {
      case "getNodeID" -> id;
      case "getHostName", "getHttpAddress" -> id.getHost();
      case "getRackName" -> rack;
      case "getTotalCapability" -> size;
      case "getState" -> NodeState.RUNNING;
      case "getRMContext" -> rig.context();
      case "getNodeLabels" -> labels;
      case "getAllNodeAttributes" -> Set.of();
      case "pullNewlyIncreasedContainers" -> List.of();
      case "pullContainerUpdates" -> pullUpdates();
      default -> null;
    });
    rig.scheduler().handle(new NodeAddedSchedulerEvent(handle));
    state = rig.scheduler().getSchedulerNode(id);
  }

  /** The position of a container's node in the order of joining. */
  public static int indexOf(Container container) {
    return Integer.parseInt(container.getNodeId().getHost().substring(1));
  }

  /** The scheduler's own record of the node. */
  public SchedulerNode state() {
    return state;
  }

  /** The next heartbeat reports the container as finished. */
  public void finish(ContainerId id) {
    finished.add(ContainerStatus.newInstance(id, ContainerState.COMPLETE, "", 0));
  }

  /** The containers that their apps have yet to hear of. */
  public List<RMContainer> uncollected() {
    List<RMContainer> all = state.getCopiedListOfRunningContainers();
    all.removeIf(it -> it.getState() != RMContainerState.ALLOCATED);
    return all;
  }

  /** Moves an uncollected container to a node of the same label, if that has room. */
  public void handOver(RMContainer container, Node other) {
    if (other != this && other.state.getPartition().equals(state.getPartition())
        && other.hasRoomFor(container.getAllocatedResource())) {
      state.releaseContainer(container.getContainerId(), true);
      container.getContainer().setNodeId(other.state.getNodeID());
      Fakes.write(container, "nodeId", other.state.getNodeID());
      other.state.allocateContainer(container);
    }
  }

  /** The FairScheduler's calculator sees only memory, but its nodes hold every type to their size. */
  public boolean hasRoomFor(Resource size) {
    return rig.scheduler() instanceof FairScheduler ? Resources.fitsIn(size, state.getUnallocatedResource())
        : rig.scheduler().getResourceCalculator().fitsIn(size, state.getUnallocatedResource());
  }

  public void heartbeat() {
    rig.scheduler().handle(new NodeUpdateSchedulerEvent(handle));
  }

  private List<UpdatedContainerInfo> pullUpdates() {
    if (finished.isEmpty()) {
      return List.of();
    }
    var updates = List.of(new UpdatedContainerInfo(List.of(), finished, List.of()));
    finished = new ArrayList<>();
    return updates;
  }
}
