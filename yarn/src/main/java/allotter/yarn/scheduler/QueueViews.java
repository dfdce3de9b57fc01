package allotter.yarn.scheduler;

import allotter.yarn.scheduler.web.Figures;
import allotter.yarn.scheduler.web.QueueView;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplication;

/** Gathers what the web shows of the queues. The caller holds the scheduler's lock. */
final class QueueViews {
  private final AllotterScheduler scheduler;
  private final Map<String, Map<String, Figures>> byPath = new HashMap<>();
  /** By leaf. Its metrics count only those on nodes with no label. */
  private final Map<String, Integer> containers = new HashMap<>();

  QueueViews(AllotterScheduler scheduler) {
    this.scheduler = scheduler;
    scheduler.engine.figures().forEach(it -> byPath.computeIfAbsent(it.path(), path -> new TreeMap<>()).put(it.label(), it));
    scheduler.getSchedulerApplications().values().stream().map(SchedulerApplication::getCurrentAppAttempt)
        .filter(Objects::nonNull)
        .forEach(it -> containers.merge(it.getQueueName(), it.getLiveContainersMap().size(), Integer::sum));
    scheduler.tallies.postAll();
    scheduler.queues.outdate();
  }

  QueueView root() {
    return of(scheduler.queues.find("root"));
  }

  private QueueView of(HostedQueue queue) {
    QueueTerms terms = queue.terms;
    return new QueueView(byPath.get(terms.path()), terms.policy(), terms.isPreemptable(), terms.maxRunningApps(), terms.min(),
        terms.maxContainer(), queue.getMetrics().getAllocatedContainers(), queue.getMetrics().getPendingContainers(),
        scheduler.isCapacity ? capacityOf(queue) : null, scheduler.queues.childrenOf(queue).stream().map(this::of).toList());
  }

  private QueueView.Capacity capacityOf(HostedQueue queue) {
    String path = queue.getQueueName();
    boolean isLeaf = byPath.get(path).get("").isLeaf();
    CapacityRules rules = scheduler.settings.capacity();
    Set<String> declared = scheduler.access.declared();
    CapacityRules.Lifetimes lifetimes = rules.lifetimes(path, isLeaf, declared);
    return new QueueView.Capacity(rules.conf, (key, byDefault) -> rules.get(path, isLeaf, declared, key, byDefault),
        scheduler.access.aclsOf(path, isLeaf), queue.terms.labels(), queue.getDefaultNodeLabelExpression(),
        queue.terms.isStopped(),
        scheduler.queues.preemptsWithin(queue.terms), lifetimes.max(), lifetimes.byDefault(), containers.getOrDefault(path, 0));
  }
}
