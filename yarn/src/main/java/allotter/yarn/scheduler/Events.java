package allotter.yarn.scheduler;

import java.util.List;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerUtils;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAttemptAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAttemptRemovedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppRemovedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.ContainerExpiredSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.ContainerPreemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeAttributesUpdateSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeLabelsUpdateSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeRemovedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeResourceUpdateSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.ReleaseContainerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEvent;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Hands each event but a heartbeat to the records that it changes. The caller holds the scheduler's lock. */
final class Events {
  private static final Logger LOG = LoggerFactory.getLogger(Events.class);

  private Events() {}

  /** The {@code groups} are those of an added app's user. */
  static void apply(AllotterScheduler scheduler, SchedulerEvent event, List<String> groups) {
    Nodes nodes = scheduler.nodes;
    Apps apps = scheduler.apps;
    Containers containers = scheduler.containers;
    switch (event.getType()) {
      case NODE_ADDED -> {
        var added = (NodeAddedSchedulerEvent) event;
        nodes.add(added.getAddedRMNode(), added.getContainerReports());
      }
      case NODE_REMOVED -> nodes.remove(((NodeRemovedSchedulerEvent) event).getRemovedRMNode());
      case NODE_RESOURCE_UPDATE -> {
        var update = (NodeResourceUpdateSchedulerEvent) event;
        nodes.resize(update.getRMNode(), update.getResourceOption());
      }
      case NODE_LABELS_UPDATE -> ((NodeLabelsUpdateSchedulerEvent) event).getUpdatedNodeToLabels().forEach(nodes::relabel);
      case NODE_ATTRIBUTES_UPDATE ->
          nodes.followAttributes(((NodeAttributesUpdateSchedulerEvent) event).getUpdatedNodeToAttributes().keySet());
      case APP_ADDED -> apps.add((AppAddedSchedulerEvent) event, groups);
      case APP_REMOVED -> {
        var removed = (AppRemovedSchedulerEvent) event;
        apps.remove(removed.getApplicationID(), removed.getFinalState());
      }
      case APP_ATTEMPT_ADDED -> apps.addAttempt((AppAttemptAddedSchedulerEvent) event);
      case APP_ATTEMPT_REMOVED -> {
        var removed = (AppAttemptRemovedSchedulerEvent) event;
        apps.removeAttempt(removed.getApplicationAttemptID(), removed.getFinalAttemptState(),
            removed.getKeepContainersAcrossAppAttempts());
      }
      case CONTAINER_EXPIRED -> {
        var expired = (ContainerExpiredSchedulerEvent) event;
        containers.expire(scheduler.getRMContainer(expired.getContainerId()), expired.isIncrease());
      }
      case RELEASE_CONTAINER -> containers.abort(((ReleaseContainerEvent) event).getContainer(),
          SchedulerUtils.RELEASED_CONTAINER, RMContainerEventType.RELEASED);
      // These two come when an operator shrinks a node and gives a timeout.
      case MARK_CONTAINER_FOR_PREEMPTION -> containers.warn(((ContainerPreemptEvent) event).getContainer(), true);
      case MARK_CONTAINER_FOR_KILLABLE -> containers.preempt(((ContainerPreemptEvent) event).getContainer());
      default -> LOG.debug("Allotter has no use for {}", event.getType());
    }
  }
}
