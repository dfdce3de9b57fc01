package allotter.yarn.scheduler;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.ResourceOption;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.nodelabels.NodeAttributesManager;
import org.apache.hadoop.yarn.server.api.protocolrecords.NMContainerStatus;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Nodes that join, report, change and leave. The caller holds the scheduler's lock, and passes afterwards. */
final class Nodes {
  private static final Logger LOG = LoggerFactory.getLogger(Nodes.class);

  private final AllotterScheduler scheduler;
  private final Engine engine;
  private final RMNodeLabelsManager labels;
  /** Null where there is no ResourceManager. */
  private final NodeAttributesManager attributes;
  private final boolean hasPortInName;
  private final Map<Long, HostedNode> byKey = new HashMap<>();

  private long nextKey;

  Nodes(AllotterScheduler scheduler, RMContext context) {
    this.scheduler = scheduler;
    labels = context.getNodeLabelManager();
    attributes = context.getNodeAttributesManager();
    engine = scheduler.engine;
    hasPortInName = scheduler.getConfig().getBoolean(YarnConfiguration.RM_SCHEDULER_INCLUDE_PORT_IN_NODE_NAME,
        YarnConfiguration.DEFAULT_RM_SCHEDULER_USE_PORT_FOR_NODE_NAME);
    if (!scheduler.isCapacity && YarnConfiguration.areNodeLabelsEnabled(scheduler.getConfig())) {
      LOG.warn("{}: fair queues ignore labels, so a labelled node serves every app", YarnConfiguration.NODE_LABELS_ENABLED);
    }
  }

  /** Null once it has left. */
  HostedNode get(long key) {
    return byKey.get(key);
  }

  /** On any node. Null if it has ended. */
  RMContainer find(long engineId) {
    return byKey.values().stream().map(node -> node.find(engineId)).filter(Objects::nonNull).findAny().orElse(null);
  }

  void add(RMNode source, List<NMContainerStatus> running) {
    remove(source);
    var node = new HostedNode(nextKey++, engine, source, hasPortInName);
    if (scheduler.isCapacity) {
      labels.activateNode(node.getNodeID(), node.getTotalResource());
      node.updateLabels(labels.getLabelsOnNode(node.getNodeID()));
    }
    if (attributes != null) {
      node.updateNodeAttributes(Set.copyOf(attributes.getAttributesForNode(source.getHostName()).keySet()));
    }
    byKey.put(node.key, node);
    scheduler.getNodeTracker().addNode(node);
    scheduler.recoverContainersOnNode(running, source);
    join(node);
  }

  void remove(RMNode source) {
    HostedNode node = scheduler.getSchedulerNode(source.getNodeID());
    if (node == null) {
      return;
    }
    for (RMContainer container : node.getCopiedListOfRunningContainers()) {
      scheduler.containers.kill(container, SchedulerUtils.LOST_CONTAINER);
      // The node will never say that it is gone, and its allocation tags would count for ever.
      node.releaseContainer(container.getContainerId(), true);
    }
    scheduler.getNodeTracker().removeNode(node.getNodeID());
    if (scheduler.isCapacity) {
      labels.deactivateNode(node.getNodeID());
    }
    byKey.remove(node.key);
    engine.removeNode(node.key);
  }

  void resize(RMNode source, ResourceOption change) {
    scheduler.updateNodeResource(source, change);
    HostedNode node = scheduler.getSchedulerNode(source.getNodeID());
    if (node != null) {
      engine.resizeNode(node.key, node.getTotalResource());
    }
  }

  /** For each NodeManager on the hosts. The event's own sets may still change, so the manager is asked. */
  void followAttributes(Set<String> hosts) {
    for (HostedNode node : byKey.values()) {
      String host = node.getRMNode().getHostName();
      if (hosts.contains(host)) {
        node.updateNodeAttributes(Set.copyOf(attributes.getAttributesForNode(host).keySet()));
        engine.setAttributes(node);
        engine.pass();
      }
    }
  }

  void relabel(NodeId id, Set<String> newLabels) {
    HostedNode node = scheduler.getSchedulerNode(id);
    if (node == null || !scheduler.isCapacity || node.getPartition().equals(newLabels.stream().findAny().orElse(""))) {
      return;
    }
    String old = node.getPartition();
    node.updateLabels(newLabels);
    for (String label : List.of(old, node.getPartition())) {
      scheduler.getNodeTracker().updateNodesPerPartition(label, byKey.values().stream()
          .filter(it -> it.getPartition().equals(label)).map(HostedNode::getNodeID).collect(Collectors.toSet()));
    }
    node.getCopiedListOfRunningContainers().stream().filter(it -> scheduler.getRMContainer(it.getContainerId()) != null)
        .forEach(it -> scheduler.containers.updatesOf(it).refusePromotion(it.getContainerId()));
    scheduler.labels.declare(node.getPartition());
    engine.setLabel(node);
    engine.pass();
  }

  void heard(RMNode source) {
    HostedNode node = scheduler.getSchedulerNode(source.getNodeID());
    if (node == null) {
      return;
    }
    node.setDraining(source.getState() == NodeState.DECOMMISSIONING);
    if (node.getNodeUtilization() != null) {
      engine.report(node.key, node.getNodeUtilization(), node.getAggregatedContainersUtilization());
    }
  }

  /** The engine needs no heartbeat to grant, so it must be kept off a node that may be dead. */
  void drainSilent() {
    for (HostedNode node : byKey.values()) {
      if (!SchedulerUtils.isNodeHeartbeated(node, scheduler.getSkipNodeInterval())) {
        node.setDraining(true);
      }
    }
  }

  private void join(HostedNode node) {
    List<Engine.Running> running = new ArrayList<>();
    for (RMContainer container : node.getCopiedListOfRunningContainers()) {
      HostedApp app = scheduler.apps.get(container.getApplicationAttemptId().getApplicationId());
      if (container.getExecutionType() == ExecutionType.GUARANTEED) {
        boolean isOwned = app != null && !container.completed();
        Set<String> tags = Objects.requireNonNullElse(container.getAllocationTags(), Set.of());
        running.add(new Engine.Running(isOwned ? app.key : null, container,
            isOwned ? app.getCurrentAppAttempt().reader.counted(tags) : List.of()));
      }
    }
    scheduler.labels.declare(node.getPartition());
    node.join(running);
  }
}
