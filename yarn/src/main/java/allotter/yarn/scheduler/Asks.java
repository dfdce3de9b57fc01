package allotter.yarn.scheduler;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractUsersManager;

/** An attempt's asks, and their part in its queue's metrics. The caller holds the scheduler's lock. */
final class Asks {
  private final HostedAttempt attempt;
  private final Engine engine;
  private final Map<Ask.Key, Ask> byKey = new HashMap<>();
  private Ask master;
  private List<String> masterBlacklist;
  private long pending;
  private boolean hasSpent;

  Asks(HostedAttempt attempt, Engine engine) {
    this.attempt = attempt;
    this.engine = engine;
  }

  void askForMaster(ResourceRequest request, List<String> blacklist, boolean hasLabels) {
    clear();
    master = new Ask(Ask.Key.of(request), attempt.app.masterSize, labelOf(request, hasLabels));
    masterBlacklist = blacklist == null ? List.of() : List.copyOf(blacklist);
    attempt.setAppAMNodePartitionName(master.label);
    change(master, 1);
    engine.askForMaster(attempt.app.key, master.label, masterBlacklist);
  }

  boolean awaitsMaster() {
    return master != null && master.count > 0;
  }

  void update(List<ResourceRequest> requests, boolean hasLabels) throws YarnException {
    Map<Ask.Key, String> labels = hasLabels ? labelsOf(requests) : Map.of();
    engine.ask(attempt.app.key, requests, hasLabels, (key, terms) -> {
      Ask ask = byKey.get(key);
      String label = labels.getOrDefault(key, ask == null ? "" : ask.label);
      if (ask != null && (terms == null || !terms.size().equals(ask.size) || !label.equals(ask.label))) {
        change(byKey.remove(key), -ask.count);
        ask = null;
      }
      if (terms != null) {
        if (ask == null) {
          ask = new Ask(key, terms.size(), label);
          byKey.put(key, ask);
        }
        change(ask, terms.count() - ask.count);
      }
    });
  }

  /** An app counts as still wanted the containers that it has yet to hear of. */
  void discountUnheard(List<ResourceRequest> requests) {
    List<Ask.Key> unheard = attempt.unheard();
    for (ResourceRequest request : requests) {
      if (isForAny(request)) {
        int granted = Collections.frequency(unheard, Ask.Key.of(request));
        request.setNumContainers(Math.max(0, request.getNumContainers() - granted));
      }
    }
  }

  /** Closes the asks that have been granted in full and collected, since an app need not say so. */
  void closeSpent() throws YarnException {
    if (hasSpent && attempt.unheard().isEmpty()) {
      hasSpent = false;
      update(byKey.values().stream().filter(it -> it.count == 0).map(it -> it.asRequest(0)).toList(), false);
    }
  }

  /** Counts a grant to a key or, given null, of the master. */
  Ask granted(Ask.Key key) {
    Ask ask = key == null ? master : byKey.get(key);
    change(ask, -1);
    hasSpent |= key != null && ask.count == 0;
    return ask;
  }

  /** For a container that was lost before the app heard of it. */
  void askAgain(RMContainer lost, long node) {
    Ask.Key key = Ask.Key.of(lost.getAllocatedSchedulerKey());
    if (master != null && lost.getAllocatedSchedulerKey() == master.key) {
      change(master, 1);
      engine.askForMaster(attempt.app.key, master.label, masterBlacklist);
    } else if (byKey.containsKey(key)) {
      change(byKey.get(key), 1);
      engine.askAgain(attempt.app.key, key, node);
    }
  }

  void close() {
    clear();
    engine.endAttempt(attempt.app.key);
  }

  List<ResourceRequest> pending() {
    return all().stream().filter(it -> it.count > 0).map(it -> it.asRequest(it.count)).toList();
  }

  /** Takes the asks out of the queue's metrics for as long as the attempt changes its queue. */
  void whileUncounted(Runnable move) {
    Map<Ask, Integer> counts = new HashMap<>();
    all().forEach(ask -> counts.put(ask, ask.count));
    counts.forEach((ask, count) -> change(ask, -count));
    move.run();
    counts.forEach(this::change);
  }

  private void clear() {
    all().forEach(ask -> change(ask, -ask.count));
    byKey.clear();
    master = null;
  }

  private List<Ask> all() {
    List<Ask> all = new ArrayList<>(byKey.values());
    if (master != null) {
      all.add(master);
    }
    return all;
  }

  private void change(Ask ask, int by) {
    if (by == 0) {
      return;
    }
    ask.count += by;
    pending += by;
    attempt.getQueue().getMetrics().incrPendingResources(ask.label, attempt.getUser(), by, ask.size);
    AbstractUsersManager users = attempt.getQueue().getAbstractUsersManager();
    if (pending == 0) {
      users.deactivateApplication(attempt.getUser(), attempt.getApplicationId());
    } else if (pending == by) {
      users.activateApplication(attempt.getUser(), attempt.getApplicationId());
      attempt.recordContainerRequestTime(System.currentTimeMillis());
    }
  }

  private static Map<Ask.Key, String> labelsOf(List<ResourceRequest> requests) {
    Map<Ask.Key, String> labels = new HashMap<>();
    requests.stream().filter(Asks::isForAny).forEach(it -> labels.put(Ask.Key.of(it), labelOf(it, true)));
    return labels;
  }

  private static String labelOf(ResourceRequest request, boolean hasLabels) {
    return hasLabels ? Objects.requireNonNullElse(request.getNodeLabelExpression(), "") : "";
  }

  private static boolean isForAny(ResourceRequest request) {
    return ResourceRequest.isAnyLocation(request.getResourceName());
  }
}
