package allotter.yarn.scheduler.web;

import java.util.List;
import org.apache.hadoop.yarn.api.records.Resource;

/**
 * One queue in one partition, as the engine's {@code QueueMetrics} has it. The counts of apps cover all partitions.
 * A limit on masters that is not set is 0.
 */
public record Figures(String path, String label, boolean isLeaf, boolean isCreated, int activeApps, int inactiveApps,
    int heldBackApps, int maxApps, int maxAppsPerUser, Resource used, Resource pending, Resource reserved, Resource share,
    Resource guarantee, Resource amUsed, Resource amLimit, Resource userAmLimit, Resource max, List<User> users) {

  /** In a capacity leaf. */
  public record User(String name, int activeApps, int waitingApps, Resource used, Resource pending, Resource limit,
      Resource amUsed, Resource amLimit) {}
}
