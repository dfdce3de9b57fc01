package allotter.yarn.scheduler.web;

import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.FairSchedulerInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.FairSchedulerLeafQueueInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.FairSchedulerQueueInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.FairSchedulerQueueInfoList;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.SchedulerInfo;
import org.apache.hadoop.yarn.util.resource.Resources;

/** {@code /ws/v1/cluster/scheduler}, as the FairScheduler answers it. */
final class FairReply {
  private FairReply() {}

  static SchedulerInfo of(QueueView root, ResourceScheduler scheduler) {
    return Reply.of(FairSchedulerInfo.class).set("schedulerName", "Fair Scheduler").set("rootQueue", ofQueue(root, scheduler))
        .info();
  }

  private static FairSchedulerQueueInfo ofQueue(QueueView queue, ResourceScheduler scheduler) {
    Figures it = queue.figures();
    Resource cluster = scheduler.getClusterResource();
    Reply<? extends FairSchedulerQueueInfo> reply = Reply.of(FairSchedulerQueueInfo.class);
    if (it.isLeaf()) {
      reply = Reply.of(FairSchedulerLeafQueueInfo.class).set("numActiveApps", it.activeApps())
          .set("numPendingApps", it.heldBackApps());
    } else if (!queue.children().isEmpty()) {
      var children = new FairSchedulerQueueInfoList();
      queue.children().forEach(child -> children.addToQueueInfoList(ofQueue(child, scheduler)));
      reply.set("childQueues", children);
    }
    return reply.set("queueName", it.path()).set("schedulingPolicy", queue.policy()).set("maxApps", queue.maxRunningApps())
        .set("minResources", queue.min()).set("maxResources", Resources.componentwiseMin(it.max(), cluster))
        .set("usedResources", it.used()).set("reservedResources", it.reserved())
        .set("demandResources", demand(queue))
        .set("amUsedResources", it.isLeaf() ? it.amUsed() : Resources.none()).set("amMaxResources", it.amLimit())
        .set("steadyFairResources", it.guarantee()).set("fairResources", it.share()).set("clusterResources", cluster)
        .set("maxContainerAllocation", Resources.componentwiseMin(queue.maxContainer(), scheduler.getMaximumResourceCapability()))
        .set("allocatedContainers", queue.containers()).set("pendingContainers", queue.pendingContainers())
        .set("preemptable", queue.isPreemptable()).info();
  }

  private static Resource demand(QueueView queue) {
    Figures it = queue.figures();
    Resource wanted = it.isLeaf() ? Resources.add(it.used(), it.pending())
        : queue.children().stream().map(FairReply::demand).reduce(Resources.none(), Resources::add);
    return Resources.componentwiseMin(wanted, it.max());
  }
}
