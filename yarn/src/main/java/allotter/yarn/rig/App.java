package allotter.yarn.rig;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.server.resourcemanager.placement.ApplicationPlacementContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppState;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerImpl;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAttemptAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAttemptRemovedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppRemovedSchedulerEvent;
import org.apache.hadoop.yarn.util.resource.Resources;

/** An app of a {@link Rig}, in its first attempt. */
public final class App {
  private static final Priority OF_MASTER = Priority.newInstance(0);
  private static final Priority OF_WORKERS = Priority.newInstance(1);

  /** The scheduler did not take the app, as when its leaf has as many as it may. */
  public static final class Refused extends RuntimeException {
    private static final long serialVersionUID = 1;

    private Refused(String message) {
      super(message);
    }
  }

  private final Rig rig;
  private final ApplicationAttemptId id;
  private final String label;
  private final boolean isManaged;
  private final List<ResourceRequest> masterAsk;
  private Container master;
  private long tasks;

  App(Rig rig, int index, String queue, String user, int priority, Resource masterSize, String label) {
    this.rig = rig;
    this.label = label;
    ApplicationId appId = ApplicationId.newInstance(1, index + 1);
    id = ApplicationAttemptId.newInstance(appId, 1);
    isManaged = masterSize != null && !Resources.isNone(masterSize);
    masterAsk = masterSize == null ? List.of() : request(OF_MASTER, masterSize, 1);
    // The ResourceManager caps the priority before the scheduler sees it.
    int highest = rig.scheduler().getMaxClusterLevelAppPriority().getPriority();
    Priority capped = Priority.newInstance(Math.min(priority, highest));
    var submission = ApplicationSubmissionContext.newInstance(appId, "", queue, capped,
        null, !isManaged, false, 1, isManaged ? masterSize : Resources.none());
    var metrics = new RMAppAttemptMetrics(id, rig.context());
    RMAppAttempt attempt = Fakes.of(RMAppAttempt.class, method -> switch (method) {
      case "getRMAppAttemptMetrics" -> metrics;
      case "getSubmissionContext" -> submission;
      case "getMasterContainer" -> master;
      default -> null;
    });
    rig.context().getRMApps().put(appId, Fakes.of(RMApp.class, method -> switch (method) {
      case "getApplicationSubmissionContext" -> submission;
      case "getCurrentAppAttempt", "getRMAppAttempt" -> attempt;
      case "getAMResourceRequests" -> masterAsk;
      case "getApplicationSchedulingEnvs" -> Map.of();
      case "getAmNodeLabelExpression" -> label;
      default -> null;
    }));
    rig.scheduler().handle(new AppAddedSchedulerEvent(appId, queue, user, false, null,
        capped, new ApplicationPlacementContext(queue)));
    if (!rig.scheduler().getSchedulerApplications().containsKey(appId)) {
      throw new Refused("YARN refused an app of " + user + " in " + queue);
    }
    rig.scheduler().handle(new AppAttemptAddedSchedulerEvent(id, false));
  }

  /** Does nothing if the master is unmanaged. */
  public void askForMaster() {
    if (isManaged) {
      allocate(masterAsk);
    }
  }

  /** The position of a container's app in the order of submission. */
  public static int indexOf(RMContainer container) {
    return indexOf(container.getApplicationAttemptId());
  }

  static int indexOf(ApplicationAttemptId attempt) {
    return attempt.getApplicationId().getId() - 1;
  }

  /** The scheduler's own record of the app, or null once it has finished. */
  public SchedulerApplicationAttempt state() {
    return rig.scheduler().getApplicationAttempt(id);
  }

  /** Whether it can ask for workers: its master runs, or is unmanaged. */
  public boolean hasStarted() {
    return !isManaged || master != null;
  }

  public boolean hasLostMaster() {
    return master != null && state().getRMContainer(master.getId()) == null;
  }

  /** Sets how many more workers it wants, and takes the containers granted since the last call. */
  public List<Container> ask(Resource size, int count) {
    return allocate(request(OF_WORKERS, size, count));
  }

  /** As {@link #ask}, with each of the hosts and their racks named for the whole count. */
  public void askOn(List<Node> hosts, boolean isStrict, Resource size, int count) {
    List<ResourceRequest> asks = request(OF_WORKERS, size, count);
    asks.get(0).setRelaxLocality(!isStrict);
    for (Node host : hosts) {
      asks.add(ResourceRequest.newInstance(OF_WORKERS, host.state().getNodeName(), size, count, true, label));
      asks.add(ResourceRequest.newInstance(OF_WORKERS, host.state().getRackName(), size, count, !isStrict, label));
    }
    allocate(asks);
  }

  /** As {@link #ask}, for so many more, each with a request of its own. */
  public List<Container> askByTask(Resource size, long count) {
    List<ResourceRequest> asks = new ArrayList<>();
    while (asks.size() < count) {
      asks.addAll(request(OF_WORKERS, size, 1));
      asks.get(asks.size() - 1).setAllocationRequestId(++tasks);
    }
    return allocate(asks);
  }

  /** Takes the containers granted since the last call. */
  public List<Container> collect() {
    return allocate(new ArrayList<>());
  }

  public void finish() {
    rig.scheduler().handle(new AppAttemptRemovedSchedulerEvent(id, RMAppAttemptState.FINISHED, false));
    rig.scheduler().handle(new AppRemovedSchedulerEvent(id.getApplicationId(), RMAppState.FINISHED));
  }

  /** Drops the ResourceManager's record of an app that has finished. */
  public void forget() {
    rig.context().getRMApps().remove(id.getApplicationId());
  }

  private List<Container> allocate(List<ResourceRequest> asks) {
    List<Container> granted =
        rig.scheduler().allocate(id, asks, null, List.of(), null, null, new ContainerUpdates()).getContainers();
    if (!hasStarted() && !granted.isEmpty()) {
      master = granted.get(0);
      ((RMContainerImpl) state().getRMContainer(master.getId())).setAMContainer(true);
    }
    return granted;
  }

  private List<ResourceRequest> request(Priority priority, Resource size, int count) {
    var request = ResourceRequest.newInstance(priority, ResourceRequest.ANY, size, count);
    if (!label.isEmpty()) {
      request.setNodeLabelExpression(label);
    }
    return new ArrayList<>(List.of(request));
  }
}
