package allotter.yarn.scheduler.web;

import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.apache.hadoop.security.authorize.AccessControlList;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.security.AccessType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;

/**
 * A queue and those beneath it.
 *
 * @param byLabel its figures in each partition, the unlabelled one first
 * @param capacity null for a fair queue
 */
public record QueueView(Map<String, Figures> byLabel, String policy, boolean isPreemptable, int maxRunningApps, Resource min,
    Resource maxContainer, int containers, int pendingContainers, Capacity capacity, List<QueueView> children) {

  /** @param setting gives the queue's own value of a key, or else the second argument */
  public record Capacity(CapacitySchedulerConfiguration conf, BiFunction<String, String, String> setting,
      Map<AccessType, AccessControlList> acls, List<String> labels, String defaultLabel, boolean isStopped,
      boolean preemptsWithin, long maxLifetime, long defaultLifetime, int containersOnAllNodes) {}

  /** On the nodes with no label. */
  Figures figures() {
    return byLabel.get("");
  }

  String path() {
    return figures().path();
  }

  String name() {
    return path().substring(path().lastIndexOf('.') + 1);
  }
}
