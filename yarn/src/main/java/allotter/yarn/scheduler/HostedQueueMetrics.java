package allotter.yarn.scheduler;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.metrics2.annotation.Metrics;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.metrics2.lib.MutableGaugeFloat;
import org.apache.hadoop.metrics2.lib.MutableGaugeInt;
import org.apache.hadoop.metrics2.lib.MutableGaugeLong;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.Queue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.util.resource.Resources;

/**
 * YARN's queue metrics, with the engine's shares. A cluster without node labels has no
 * {@code PartitionQueueMetrics}, which would repeat these at more than their cost.
 */
@Metrics(context = "yarn")
final class HostedQueueMetrics extends QueueMetrics {
  private final boolean hasPartitions;

  private HostedQueueMetrics(String path, Queue parent, boolean hasUsers, Configuration conf) {
    super(DefaultMetricsSystem.instance(), path, parent, hasUsers, conf);
    hasPartitions = YarnConfiguration.areNodeLabelsEnabled(conf);
    tag(QUEUE_INFO, path);
  }

  static HostedQueueMetrics of(String path, Queue parent, boolean hasUsers, Configuration conf) {
    return (HostedQueueMetrics) getQueueMetrics().computeIfAbsent(path, unused -> DefaultMetricsSystem.instance()
        .register(sourceName(path).toString(), "Metrics for queue: " + path,
            new HostedQueueMetrics(path, parent, hasUsers, conf)));
  }

  /** Sets what is available to what the containers leave of {@code whole}. */
  void showRoomIn(Resource whole) {
    Resource room = Resources.subtract(whole, getAllocatedResources());
    // The cluster's total is shown as the root's two figures added up, so that one may be negative.
    room = getParentQueue() == null ? room : Resources.componentwiseMax(room, Resources.none());
    if (hasPartitions) {
      setAvailableResourcesToQueue(room);
    } else {
      setAvailableResources(room);
    }
  }

  /** Under the names that the stock scheduler of the same kind has. */
  void show(QueueTerms terms) {
    show("Reserved", terms.reserved());
    show(terms.isFair() ? "SteadyFairShare" : "Guaranteed", terms.guarantee());
    show(terms.isFair() ? "MaxShare" : "MaxCapacity", terms.max());
    if (terms.isFair()) {
      show("FairShare", terms.share());
      show("MinShare", terms.min());
    }
  }

  void show(Engine.Utilization cluster) {
    set("NodesUsedMB", cluster.physicalMb());
    set("NodesUsedVCores", cluster.vcores());
    set("NodesUsedGPUs", cluster.gpus());
  }

  private void show(String name, Resource amounts) {
    set(name + "MB", amounts.getMemorySize());
    set(name + "VCores", amounts.getVirtualCores());
  }

  private void set(String name, long value) {
    if (registry.get(name) instanceof MutableGaugeInt gauge) {
      gauge.set((int) value);
    } else if (registry.get(name) instanceof MutableGaugeLong gauge) {
      gauge.set(value);
    } else {
      registry.newGauge(name, name, value);
    }
  }

  private void set(String name, float value) {
    if (registry.get(name) instanceof MutableGaugeFloat gauge) {
      gauge.set(value);
    } else {
      registry.newGauge(name, name, value);
    }
  }

  /** YARN links a partition's metrics to the parent's only if those exist already, so they are made first. */
  @Override
  public QueueMetrics getPartitionQueueMetrics(String partition) {
    if (getParentQueue() != null) {
      getParentQueue().getMetrics().getPartitionQueueMetrics(partition);
    }
    return super.getPartitionQueueMetrics(partition);
  }

  @Override
  public void allocateResources(String partition, String user, int containers, Resource size, boolean wasPending) {
    if (hasPartitions) {
      super.allocateResources(partition, user, containers, size, wasPending);
    } else {
      internalAllocateResources(partition, user, containers, size, wasPending);
    }
  }

  @Override
  public void releaseResources(String partition, String user, int containers, Resource size) {
    if (hasPartitions) {
      super.releaseResources(partition, user, containers, size);
    } else {
      internalReleaseResources(partition, user, containers, size);
    }
  }

  /** The number of containers may be negative. */
  @Override
  public void incrPendingResources(String partition, String user, int containers, Resource size) {
    if (hasPartitions) {
      super.incrPendingResources(partition, user, containers, size);
    } else {
      internalIncrPendingResources(partition, user, containers, size);
    }
  }
}
