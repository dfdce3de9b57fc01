package allotter.yarn.scheduler;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.api.records.QueueConfigurations;
import org.apache.hadoop.yarn.api.records.QueueInfo;
import org.apache.hadoop.yarn.api.records.QueueState;
import org.apache.hadoop.yarn.api.records.QueueStatistics;
import org.apache.hadoop.yarn.api.records.QueueUserACLInfo;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractUsersManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ActiveUsersManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.Queue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.util.Records;

/** One of the engine's queues, as the ResourceManager sees it: its metrics, and its terms as last read. */
final class HostedQueue implements Queue {
  private final Queues queues;
  private final HostedQueue parent;
  private final HostedQueueMetrics metrics;
  private final ActiveUsersManager users;
  volatile QueueTerms terms;
  /** The {@link Queues#version} for which the terms were read. */
  volatile long version;

  HostedQueue(Queues queues, HostedQueue parent, HostedQueueMetrics metrics, QueueTerms terms) {
    this.queues = queues;
    this.parent = parent;
    this.metrics = metrics;
    this.terms = terms;
    users = new ActiveUsersManager(metrics);
  }

  @Override
  public String getQueueName() {
    return terms.path();
  }

  @Override
  public HostedQueueMetrics getMetrics() {
    return metrics;
  }

  /** Without children it takes no lock, since an attempt calls it under its own. */
  @Override
  public QueueInfo getQueueInfo(boolean includeChildQueues, boolean recursive) {
    QueueTerms now = terms;
    queues.post(this);
    List<QueueInfo> children = new ArrayList<>();
    if (includeChildQueues) {
      queues.childrenOf(this).forEach(child -> children.add(child.getQueueInfo(recursive, recursive)));
    }
    Resource cluster = queues.cluster();
    QueueInfo info = Records.newRecord(QueueInfo.class);
    info.setQueuePath(now.path());
    info.setChildQueues(children);
    info.setQueueState(now.isStopped() ? QueueState.STOPPED : QueueState.RUNNING);
    info.setPreemptionDisabled(!now.isPreemptable());
    info.setQueueStatistics(statistics());
    if (now.isFair()) {
      describeFair(info, now, cluster);
    } else {
      describeCapacity(info, now, cluster);
    }
    return info;
  }

  private void describeFair(QueueInfo info, QueueTerms now, Resource cluster) {
    info.setSchedulerType("FairScheduler");
    info.setQueueName(now.path());
    info.setCapacity(part(now.share(), cluster));
    info.setMaximumCapacity(Math.min(1, part(now.max(), cluster)));
    info.setCurrentCapacity(part(metrics.getAllocatedResources(), now.share()));
    info.setWeight(now.weight());
    info.setMaxRunningApp(now.maxRunningApps());
    info.setMinResourceMemory(now.min().getMemorySize());
    info.setMaxResourceMemory(Math.min(now.max().getMemorySize(), cluster.getMemorySize()));
    info.setMaxResourceVCore(Math.min(now.max().getVirtualCores(), cluster.getVirtualCores()));
    // After the maximum, which Hadoop 3.5 writes to the minimum's field.
    info.setMinResourceVCore(now.min().getVirtualCores());
    info.setReservedResourceMemory(now.reserved().getMemorySize());
    info.setReservedResourceVCore(now.reserved().getVirtualCores());
    info.setSteadyFairShareMemory(now.guarantee().getMemorySize());
    info.setSteadyFairShareVCore(now.guarantee().getVirtualCores());
  }

  private void describeCapacity(QueueInfo info, QueueTerms now, Resource cluster) {
    QueueTerms above = parent == null ? now : parent.terms;
    info.setSchedulerType("CapacityScheduler");
    info.setQueueName(now.path().substring(now.path().lastIndexOf('.') + 1));
    info.setCapacity(part(now.guarantee(), above.guarantee()));
    info.setMaximumCapacity(part(now.max(), above.max()));
    info.setCurrentCapacity(part(metrics.getAllocatedResources(), now.guarantee()));
    info.setMaxParallelApps(now.maxRunningApps());
    info.setAccessibleNodeLabels(getAccessibleNodeLabels());
    info.setDefaultNodeLabelExpression(getDefaultNodeLabelExpression());
    info.setIntraQueuePreemptionDisabled(!queues.preemptsWithin(now));
    QueueConfigurations unlabelled = Records.newRecord(QueueConfigurations.class);
    unlabelled.setCapacity(info.getCapacity());
    unlabelled.setMaxCapacity(info.getMaximumCapacity());
    Resource whole = queues.root().terms.guarantee();
    unlabelled.setAbsoluteCapacity(part(now.guarantee(), whole));
    unlabelled.setAbsoluteMaxCapacity(part(now.max(), whole));
    unlabelled.setEffectiveMinCapacity(now.guarantee());
    unlabelled.setEffectiveMaxCapacity(now.max());
    info.setQueueConfigurations(Map.of("", unlabelled));
  }

  private QueueStatistics statistics() {
    QueueStatistics figures = QueueStatistics.newInstance(metrics.getAppsSubmitted(), metrics.getAppsRunning(),
        metrics.getAppsPending(), metrics.getAppsCompleted(), metrics.getAppsKilled(), metrics.getAppsFailed(),
        metrics.getActiveUsers(), metrics.getAvailableMB(), metrics.getAllocatedMB(), metrics.getPendingMB(),
        metrics.getReservedMB(), metrics.getAvailableVirtualCores(), metrics.getAllocatedVirtualCores(),
        metrics.getPendingVirtualCores(), metrics.getReservedVirtualCores());
    figures.setAllocatedContainers(metrics.getAllocatedContainers());
    figures.setPendingContainers(metrics.getPendingContainers());
    return figures;
  }

  private static float part(Resource part, Resource whole) {
    return whole.getMemorySize() == 0 ? 0 : (float) part.getMemorySize() / whole.getMemorySize();
  }

  @Override
  public List<QueueUserACLInfo> getQueueUserAclInfo(UserGroupInformation user) {
    List<QueueUserACLInfo> all = new ArrayList<>();
    all.add(QueueUserACLInfo.newInstance(getQueueName(),
        List.of(QueueACL.values()).stream().filter(acl -> hasAccess(acl, user)).toList()));
    queues.childrenOf(this).forEach(child -> all.addAll(child.getQueueUserAclInfo(user)));
    return all;
  }

  @Override
  public boolean hasAccess(QueueACL acl, UserGroupInformation user) {
    return queues.allows(this, user, acl);
  }

  @Override
  public AbstractUsersManager getAbstractUsersManager() {
    return users;
  }

  @Override
  public Set<String> getAccessibleNodeLabels() {
    return Set.copyOf(terms.labels());
  }

  @Override
  public String getDefaultNodeLabelExpression() {
    String label = terms.defaultLabel();
    return label.isEmpty() ? null : label;
  }

  // The engine keeps the rest.

  @Override
  public Priority getDefaultApplicationPriority() {
    return null;
  }

  @Override
  public void recoverContainer(Resource cluster, SchedulerApplicationAttempt attempt, RMContainer container) {}

  @Override
  public void incPendingResource(String label, Resource amount) {}

  @Override
  public void decPendingResource(String label, Resource amount) {}

  @Override
  public void incReservedResource(String label, Resource amount) {}

  @Override
  public void decReservedResource(String label, Resource amount) {}
}
