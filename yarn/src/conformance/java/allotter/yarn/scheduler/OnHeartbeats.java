package allotter.yarn.scheduler;

import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEvent;

/** Grants only during a heartbeat, and only on its node. A test that passes on this alone depends on YARN's timing. */
final class OnHeartbeats extends AllotterScheduler {
  private final AllotterScheduler like;

  OnHeartbeats(AllotterScheduler like) {
    super(like.getClass(), like.isCapacity);
    this.like = like;
  }

  @Override
  String queueFileName(Configuration conf) {
    return like.queueFileName(conf);
  }

  @Override
  public void handle(SchedulerEvent event) {
    if (!(event instanceof NodeUpdateSchedulerEvent heartbeat) || isInState(STATE.STOPPED)) {
      super.handle(event);
      return;
    }
    locked(() -> {
      List<HostedNode> others = getNodes(node -> !node.getNodeID().equals(heartbeat.getRMNode().getNodeID()));
      others.forEach(node -> node.setDraining(true));
      engine.setPaused(rmContext.isWorkPreservingRecoveryEnabled() && !rmContext.isSchedulerReadyForAllocatingContainers());
      super.handle(event);
      engine.setPaused(true);
      others.forEach(node -> node.setDraining(false));
      engine.pass();
      return null;
    });
  }
}
