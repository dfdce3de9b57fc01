package allotter.yarn.scheduler;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.SchedulingRequest;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/** An attempt's asks, and their part in its queue's metrics. The caller holds the scheduler's lock. */
final class Asks {
  private final HostedAttempt attempt;
  private final Engine engine;
  private final Map<Ask.Key, Ask> byKey = new HashMap<>();
  private Ask master;
  private Engine.MasterPlaces masterPlaces;
  private long pending;
  private boolean hasSpent;

  Asks(HostedAttempt attempt, Engine engine) {
    this.attempt = attempt;
    this.engine = engine;
  }

  void askForMaster(List<ResourceRequest> requests, List<String> blacklist, boolean hasLabels) {
    // The ResourceManager has put the request for any node first.
    ResourceRequest request = requests.get(0);
    clear();
    master = new Ask(Ask.Key.of(request), attempt.app.masterSize, hasLabels
        ? Objects.requireNonNullElse(request.getNodeLabelExpression(), "") : "");
    // A rack that does not relax locality is named only for its hosts.
    List<String> preferred = requests.stream().skip(1)
        .filter(it -> it.getRelaxLocality() || !it.getResourceName().startsWith("/"))
        .map(ResourceRequest::getResourceName).toList();
    masterPlaces = new Engine.MasterPlaces(blacklist == null ? List.of() : List.copyOf(blacklist), preferred,
        request.getRelaxLocality());
    attempt.setAppAMNodePartitionName(master.label);
    change(master, 1);
    engine.askForMaster(attempt.app.key, master.label, masterPlaces);
  }

  boolean awaitsMaster() {
    return master != null && master.count > 0;
  }

  void update(List<Request> requests) throws YarnException {
    Map<Ask.Key, Request> ofAny = new HashMap<>();
    requests.stream().filter(Request::isForAny).forEach(it -> ofAny.put(it.key(), it));
    engine.ask(attempt.app.key, requests, (key, wanted) -> {
      Ask ask = byKey.get(key);
      Request request = ofAny.get(key);
      String label = request != null ? Objects.requireNonNullElse(request.label(), "") : ask == null ? "" : ask.label;
      boolean hasVolumes = wanted != null && (request != null || ask != null)
          && copyVolumes(request != null ? request.size() : ask.size, wanted.size());
      // Sizes are equal even if they name different volumes.
      if (ask != null && (wanted == null || (hasVolumes && request != null) || !wanted.size().equals(ask.size)
          || !label.equals(ask.label))) {
        change(byKey.remove(key), -ask.count);
        ask = null;
      }
      if (wanted != null) {
        if (ask == null) {
          ask = new Ask(key, wanted.size(), label);
          byKey.put(key, ask);
        }
        if (request != null) {
          ask.terms = request.terms();
        }
        change(ask, wanted.count() - ask.count);
      }
    });
  }

  /** The engine's sizes leave out CSI volumes, which the NodeManager must mount. Tells whether there are any. */
  private static boolean copyVolumes(Resource from, Resource to) {
    boolean hasAny = false;
    for (int type = ResourceUtils.getNumberOfCountableResourceTypes(); type < to.getResources().length; type++) {
      to.setResourceInformation(type, from.getResourceInformation(type));
      hasAny |= from.getResourceInformation(type).getValue() > 0;
    }
    return hasAny;
  }

  /** Asks for one container on the host, and tells whether it was granted at once. If not, it is withdrawn. */
  boolean tryOn(String host, Request request) throws YarnException {
    update(List.of(request.with(host, 1, true), request.with(ResourceRequest.ANY, 1, false)));
    engine.pass();
    boolean isGranted = byKey.get(request.key()).count == 0;
    update(List.of(request.with(ResourceRequest.ANY, 0, true)));
    return isGranted;
  }

  /** An app counts as still wanted the containers that it has yet to hear of. */
  void discountUnheard(List<ResourceRequest> requests) {
    List<Ask.Key> unheard = attempt.unheard().stream().map(it -> Ask.Key.of(it.getAllocatedSchedulerKey())).toList();
    for (ResourceRequest request : requests) {
      if (request.getPriority() != null && ResourceRequest.isAnyLocation(request.getResourceName())) {
        int granted = Collections.frequency(unheard, Ask.Key.of(request));
        request.setNumContainers(Math.max(0, request.getNumContainers() - granted));
      }
    }
  }

  /** Closes the asks that have been granted in full and collected, since an app need not say so. */
  void closeSpent() throws YarnException {
    if (hasSpent && attempt.unheard().isEmpty()) {
      hasSpent = false;
      update(byKey.values().stream().filter(it -> it.count == 0)
          .map(it -> new Request(Ask.Key.of(it.key), ResourceRequest.ANY, 0, true, it.size, null, null)).toList());
    }
  }

  /** Null if it is closed. */
  Ask get(Ask.Key key) {
    return byKey.get(key);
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
      engine.askForMaster(attempt.app.key, master.label, masterPlaces);
    } else if (byKey.containsKey(key)) {
      change(byKey.get(key), 1);
      engine.askAgain(attempt.app.key, key, node);
    }
  }

  /** Null if the container's ask is closed, or is of no gang. */
  String gangOf(RMContainer container) {
    Ask ask = byKey.get(Ask.Key.of(container.getAllocatedSchedulerKey()));
    return ask != null && ask.key == container.getAllocatedSchedulerKey() && ask.isOfGang() ? ask.terms.gang() : null;
  }

  void close() {
    clear();
    engine.endAttempt(attempt.app.key);
  }

  List<ResourceRequest> pending() {
    return all().stream().filter(it -> it.count > 0 && it.asSchedulingRequest() == null).map(Ask::asRequest).toList();
  }

  List<SchedulingRequest> pendingConstrained() {
    return all().stream().filter(it -> it.count > 0).map(Ask::asSchedulingRequest).filter(Objects::nonNull).toList();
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
    attempt.tallyOf(ask.label, ask.size).want(by);
    if (pending == 0) {
      attempt.getQueue().getAbstractUsersManager().deactivateApplication(attempt.getUser(), attempt.getApplicationId());
    } else if (pending == by) {
      attempt.getQueue().getAbstractUsersManager().activateApplication(attempt.getUser(), attempt.getApplicationId());
      attempt.recordContainerRequestTime(System.currentTimeMillis());
    }
  }
}
