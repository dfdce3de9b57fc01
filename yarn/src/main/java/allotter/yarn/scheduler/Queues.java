package allotter.yarn.scheduler;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.exceptions.YarnException;

/**
 * The queues, for any thread. The ResourceManager looks one up several times in each allocate
 * call, so a queue's terms are read again only once something may have changed them.
 */
final class Queues {
  private final AllotterScheduler scheduler;
  private final Configuration conf;
  private final boolean hasUserMetrics;
  private final Map<String, HostedQueue> byPath = new ConcurrentHashMap<>();
  private final AtomicLong version = new AtomicLong();

  Queues(AllotterScheduler scheduler, Configuration conf) {
    this.scheduler = scheduler;
    this.conf = conf;
    hasUserMetrics = !scheduler.isCapacity || conf.getBoolean(EngineProperties.USER_METRICS, false);
  }

  /** After a change of the apps, the nodes or the configuration. */
  void outdate() {
    version.incrementAndGet();
  }

  /** Brings the counts of containers in the queue's metrics up to date. */
  void post(HostedQueue queue) {
    if (queue.terms.children().isEmpty()) {
      scheduler.tallies.post(queue.getMetrics());
    } else {
      scheduler.tallies.postAll();
    }
  }

  HostedQueue root() {
    return byPath.get("root");
  }

  Resource cluster() {
    return scheduler.getClusterResource();
  }

  HostedQueue named(String name) throws YarnException {
    HostedQueue known = name == null ? null : byPath.get(name);
    return known != null && known.version == version.get() ? known : scheduler.locked(() -> read(name));
  }

  /** Null if there is none. */
  HostedQueue find(String name) {
    try {
      return named(name);
    } catch (YarnException absent) {
      return null;
    }
  }

  List<HostedQueue> childrenOf(HostedQueue queue) {
    List<HostedQueue> children = new ArrayList<>();
    for (String path : queue.terms.children()) {
      HostedQueue child = find(path);
      if (child != null) {
        children.add(child);
      }
    }
    return children;
  }

  /** The queue itself or, for a full path, the nearest above it that exists. Else null. */
  HostedQueue nearest(String name) {
    HostedQueue queue = find(name);
    return queue != null || name == null || !name.startsWith("root.") ? queue : nearest(name.substring(0, name.lastIndexOf('.')));
  }

  static String fullPath(String name) {
    return name.equals("root") || name.startsWith("root.") ? name : "root." + name;
  }

  boolean allows(HostedQueue queue, UserGroupInformation user, QueueACL acl) {
    return scheduler.access.allows(queue, new Caller(user), acl);
  }

  /** For a capacity queue. */
  boolean preemptsWithin(QueueTerms queue) {
    return queue.isPreemptable() && scheduler.settings.capacity().preemptsWithin(queue.path(), scheduler.access.declared());
  }

  /** The labels that each of these queues may use. */
  Map<String, Set<String>> labelsOf(Set<String> paths) {
    Map<String, Set<String>> labels = new HashMap<>();
    paths.stream().map(this::find).filter(Objects::nonNull)
        .forEach(queue -> labels.put(queue.getQueueName(), queue.getAccessibleNodeLabels()));
    return labels;
  }

  /** Brings every queue's terms, and the metrics that follow from them, up to date. */
  void refresh() {
    outdate();
    refresh(find("root"));
  }

  private void refresh(HostedQueue queue) {
    childrenOf(queue).forEach(this::refresh);
  }

  private HostedQueue read(String name) throws YarnException {
    long now = version.get();
    QueueTerms terms = scheduler.engine.queue(name);
    int dot = terms.path().lastIndexOf('.');
    HostedQueue parent = dot < 0 ? null : named(terms.path().substring(0, dot));
    HostedQueue queue = byPath.computeIfAbsent(terms.path(),
        path -> new HostedQueue(this, parent, HostedQueueMetrics.of(path, parent, hasUserMetrics, conf), terms));
    queue.terms = terms;
    queue.version = now;
    queue.getMetrics().show(terms);
    queue.getMetrics().showRoomIn(parent == null ? scheduler.unlabelledResource() : terms.share());
    return queue;
  }
}
