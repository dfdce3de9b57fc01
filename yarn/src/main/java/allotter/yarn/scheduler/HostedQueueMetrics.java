package allotter.yarn.scheduler;

import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.metrics2.annotation.Metrics;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.metrics2.lib.MutableCounterLong;
import org.apache.hadoop.metrics2.lib.MutableGaugeFloat;
import org.apache.hadoop.metrics2.lib.MutableGaugeInt;
import org.apache.hadoop.metrics2.lib.MutableGaugeLong;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.NodeType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.Queue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.util.resource.Resources;

/** YARN's queue metrics, with the engine's shares. {@link Tallies} counts the containers. */
@Metrics(context = "yarn")
final class HostedQueueMetrics extends QueueMetrics {

  private static final Map<NodeType, PrivateField> BY_LOCALITY = Map.of(
      NodeType.NODE_LOCAL, new PrivateField(QueueMetrics.class, "aggregateNodeLocalContainersAllocated"),
      NodeType.RACK_LOCAL, new PrivateField(QueueMetrics.class, "aggregateRackLocalContainersAllocated"),
      NodeType.OFF_SWITCH, new PrivateField(QueueMetrics.class, "aggregateOffSwitchContainersAllocated"));

  private HostedQueueMetrics(String path, Queue parent, boolean hasUsers, Configuration conf) {
    super(DefaultMetricsSystem.instance(), path, parent, hasUsers, conf);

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
    setAvailableResourcesToQueue(room);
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

  HostedQueueMetrics root() {
    return getParentQueue() == null ? this : ((HostedQueueMetrics) getParentQueue().getMetrics()).root();
  }

  /** For a leaf. It reaches every set of gauges above it, but those that {@link #countAtRoot} has set. */
  void count(String label, String user, Resource size, int allocated, int released, int pending) {
    if (allocated > 0) {
      allocateResources(label, user, allocated, size, false);
    }
    if (released > 0) {
      releaseResources(label, user, released, size);
    }
    if (pending != 0) {
      incrPendingResources(label, user, pending, size);
    }
  }

  void countAtRoot(String user, Resource size, int allocated, int released, int pending) {
    if (allocated > 0) {
      super.internalAllocateResources("", user, allocated, size, false);
    }
    if (released > 0) {
      super.internalReleaseResources("", user, released, size);
    }
    if (pending != 0) {
      super.internalIncrPendingResources("", user, pending, size);
    }
  }

  /** YARN's own call counts one container at a time. */
  void countLocality(String user, NodeType locality, int containers) {
    for (QueueMetrics queue = this; containers > 0 && queue != null; ) {
      for (QueueMetrics metrics : new QueueMetrics[] {queue, queue.getUserMetrics(user)}) {
        if (metrics != null) {
          ((MutableCounterLong) BY_LOCALITY.get(locality).get(metrics)).incr(containers);
        }
      }
      queue = queue.getParentQueue() == null ? null : queue.getParentQueue().getMetrics();
    }
  }

  @Override
  public void internalAllocateResources(String label, String user, int containers, Resource size, boolean wasPending) {
    if (getParentQueue() != null) {
      super.internalAllocateResources(label, user, containers, size, wasPending);
    }
  }

  @Override
  public void internalReleaseResources(String label, String user, int containers, Resource size) {
    if (getParentQueue() != null) {
      super.internalReleaseResources(label, user, containers, size);
    }
  }

  @Override
  public void internalIncrPendingResources(String label, String user, int containers, Resource size) {
    if (getParentQueue() != null) {
      super.internalIncrPendingResources(label, user, containers, size);
    }
  }
}
