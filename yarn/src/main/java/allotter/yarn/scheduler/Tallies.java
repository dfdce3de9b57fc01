package allotter.yarn.scheduler;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.hadoop.util.Time;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.NodeType;

/**
 * Counts containers for the queues' metrics. YARN keeps up to four sets of gauges at each level of the tree, which costs
 * more than a grant does. So only the root's are set at once, and the others are given the sums before they are read,
 * and each second. Any thread may call it, under any lock.
 */
final class Tallies {
  private static final NodeType[] LOCALITIES = NodeType.values();
  private static final long LONGEST_DELAY_MILLIS = 1000;

  private record Key(HostedQueueMetrics leaf, String user, String label, Resource size) {}

  /** Of one user's containers of one size and one label, in one leaf. */
  final class Tally {
    private final Key key;
    private final HostedQueueMetrics root;
    private final int[] granted = new int[LOCALITIES.length];
    private int allocated;
    private int released;
    private int pending;
    private boolean isListed;

    private Tally(Key key) {
      this.key = key;
      root = key.label.isEmpty() ? key.leaf.root() : null;
    }

    boolean isOf(String label, Resource size) {
      return (key.size == size || key.size.equals(size)) && key.label.equals(label);
    }

    /** The number may be negative. */
    void want(int containers) {
      add(0, 0, containers, null);
    }

    /** The locality is null for a container that is not newly granted. */
    void allocate(NodeType locality) {
      add(1, 0, 0, locality);
    }

    void release() {
      add(0, 1, 0, null);
    }

    private void add(int moreAllocated, int moreReleased, int morePending, NodeType locality) {
      synchronized (Tallies.this) {
        allocated += moreAllocated;
        released += moreReleased;
        pending += morePending;
        if (locality != null) {
          granted[locality.ordinal()]++;
        }
        if (root != null) {
          root.countAtRoot(key.user, key.size, moreAllocated, moreReleased, morePending);
        }
        if (!isListed) {
          isListed = true;
          unposted.computeIfAbsent(key.leaf, unused -> new ArrayList<>()).add(this);
        }
      }
    }

    private void post() {
      key.leaf.count(key.label, key.user, key.size, allocated, released, pending);
      for (NodeType locality : LOCALITIES) {
        key.leaf.countLocality(key.user, locality, granted[locality.ordinal()]);
      }
      Arrays.fill(granted, 0);
      allocated = released = pending = 0;
      isListed = false;
    }
  }

  private final Map<Key, Tally> byKey = new HashMap<>();
  private final Map<HostedQueueMetrics, List<Tally>> unposted = new HashMap<>();
  private long postedAt;

  synchronized Tally of(HostedQueueMetrics leaf, String user, String label, Resource size) {
    return byKey.computeIfAbsent(new Key(leaf, user, label, size), Tally::new);
  }

  synchronized void post(HostedQueueMetrics leaf) {
    Objects.requireNonNullElse(unposted.remove(leaf), List.<Tally>of()).forEach(Tally::post);
  }

  synchronized void postAll() {
    // An idle one still works for an attempt that has kept it.
    byKey.values().removeIf(tally -> !tally.isListed);
    unposted.values().forEach(ofLeaf -> ofLeaf.forEach(Tally::post));
    unposted.clear();
    postedAt = Time.monotonicNow();
  }

  synchronized void postIfDue() {
    if (Time.monotonicNow() >= postedAt + LONGEST_DELAY_MILLIS) {
      postAll();
    }
  }
}
