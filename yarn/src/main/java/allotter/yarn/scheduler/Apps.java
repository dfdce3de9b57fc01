package allotter.yarn.scheduler;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppState;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueInvalidException;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerUtils;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAttemptAddedSchedulerEvent;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Apps and attempts that come, move and go. The caller holds the scheduler's lock, and passes afterwards. */
final class Apps {
  private static final Logger LOG = LoggerFactory.getLogger(Apps.class);
  /** Each explanation takes time in the number of nodes and asks. */
  private static final int EXPLAINED_AT_ONCE = 8;
  /** Where the FairScheduler puts a recovered app whose queue can no longer be a leaf. */
  private static final String RECOVERY_QUEUE = "root.recovery";

  private final AllotterScheduler scheduler;
  private final Engine engine;
  private final RMContext context;
  private final List<HostedApp> byKey = new ArrayList<>();
  /** Keys are used again, so that both halves find an app in an array. */
  private final ArrayDeque<Integer> freeKeys = new ArrayDeque<>();
  private final ArrayDeque<HostedAttempt> awaitingMaster = new ArrayDeque<>();

  Apps(AllotterScheduler scheduler, RMContext context) {
    this.scheduler = scheduler;
    this.context = context;
    engine = scheduler.engine;
  }

  HostedApp get(long key) {
    return byKey.get((int) key);
  }

  /** Null if it has finished or was refused. */
  HostedApp get(ApplicationId id) {
    return (HostedApp) scheduler.getSchedulerApplications().get(id);
  }

  HostedApp running(ApplicationId id) throws YarnException {
    HostedApp app = get(id);
    if (app == null) {
      throw new YarnException(id + " is not in the scheduler");
    }
    return app;
  }

  void add(AppAddedSchedulerEvent event, List<String> groups) {
    ApplicationId id = event.getApplicationId();
    RMApp source = context.getRMApps().get(id);
    try {
      if (freeKeys.isEmpty()) {
        freeKeys.push(byKey.size());
        byKey.add(null);
      }
      int key = freeKeys.element();
      Engine.Standing standing = submit(key, event, submission(event, source, groups));
      var app = new HostedApp(key, scheduler.queues.named(standing.queue()), event.getUser(), standing);
      byKey.set(freeKeys.pop(), app);
      scheduler.getSchedulerApplications().put(id, app);
      source.setQueue(standing.queue());
      if (scheduler.isCapacity && source instanceof RMAppImpl record) {
        // A workflow's mapping may have changed it.
        record.setApplicationPriority(app.getPriority());
        record.getApplicationSubmissionContext().setPriority(app.getPriority());
      }
      app.getQueue().getMetrics().submitApp(app.getUser(), app.isUnmanagedAM());
      LOG.info("Accepted {} of user {} in queue {}", id, app.getUser(), standing.queue());
      if (!event.getIsAppRecovering()) {
        send(new RMAppEvent(id, RMAppEventType.APP_ACCEPTED));
      }
    } catch (YarnException refusal) {
      refuse(event, refusal);
    }
  }

  void refuse(AppAddedSchedulerEvent event, YarnException refusal) {
    ApplicationId id = event.getApplicationId();
    if (event.getIsAppRecovering() && scheduler.isCapacity
        && CapacitySchedulerConfiguration.shouldAppFailFast(scheduler.getConfig())) {
      throw new QueueInvalidException(id + " cannot be recovered: " + refusal.getMessage());
    }
    LOG.info("Refused {}: {}", id, refusal.getMessage());
    send(new RMAppEvent(id, event.getIsAppRecovering() ? RMAppEventType.KILL : RMAppEventType.APP_REJECTED,
        refusal.getMessage()));
  }

  void remove(ApplicationId id, RMAppState state) {
    HostedApp app = get(id);
    if (app == null) {
      return;
    }
    if (app.getCurrentAppAttempt() != null) {
      stop(app.getCurrentAppAttempt(), RMAppAttemptState.KILLED, false);
    }
    app.stop(state);
    scheduler.getSchedulerApplications().remove(id);
    byKey.set((int) app.key, null);
    freeKeys.push((int) app.key);
    engine.finish(app.key);
  }

  void addAttempt(AppAttemptAddedSchedulerEvent event) {
    ApplicationAttemptId id = event.getApplicationAttemptId();
    HostedApp app = get(id.getApplicationId());
    if (app == null) {
      return;
    }
    var attempt = new HostedAttempt(id, app, scheduler, context);
    HostedAttempt previous = app.getCurrentAppAttempt();
    if (previous != null) {
      stop(previous, RMAppAttemptState.FAILED, event.getTransferStateFromPreviousAttempt());
      if (event.getTransferStateFromPreviousAttempt()) {
        attempt.transferStateFromPreviousAttempt(previous);
        attempt.inherit(previous);
      }
      engine.setBlacklist(app.key, attempt.getBlacklistedNodes());
    }
    app.setCurrentAppAttempt(attempt);
    app.getQueue().getMetrics().submitAppAttempt(app.getUser(), app.isUnmanagedAM());
    if (!event.getIsAttemptRecovering()) {
      send(new RMAppAttemptEvent(id, RMAppAttemptEventType.ATTEMPT_ADDED));
    }
  }

  void removeAttempt(ApplicationAttemptId id, RMAppAttemptState state, boolean keepsContainers) {
    HostedAttempt attempt = scheduler.getApplicationAttempt(id);
    if (attempt != null && attempt.getApplicationAttemptId().equals(id)) {
      stop(attempt, state, keepsContainers);
    }
  }

  void askForMaster(HostedAttempt attempt, List<ResourceRequest> requests, List<String> blacklist) {
    attempt.asks.askForMaster(requests, blacklist, scheduler.isCapacity);
    awaitingMaster.add(attempt);
  }

  String move(ApplicationId id, String target) throws YarnException {
    HostedApp app = running(id);
    HostedQueue queue = scheduler.queues.named(engine.move(app.key, target).queue());
    if (app.getCurrentAppAttempt() != null && queue != app.getQueue()) {
      app.getCurrentAppAttempt().move(queue);
    }
    app.setQueue(queue);
    return queue.getQueueName();
  }

  Priority setPriority(ApplicationId id, Priority wanted) throws YarnException {
    HostedApp app = running(id);
    app.setPriority(Priority.newInstance(engine.setPriority(app.key, wanted.getPriority()).priority()));
    return app.getPriority();
  }

  /** For each app that waits. */
  Map<ApplicationId, String> reasons() {
    Map<ApplicationId, String> reasons = new HashMap<>();
    for (Map.Entry<Long, String> waiting : engine.whyAllPending()) {
      HostedAttempt attempt = get(waiting.getKey()).getCurrentAppAttempt();
      if (attempt != null) {
        reasons.put(attempt.getApplicationId(), waiting.getValue());
      }
    }
    return reasons;
  }

  /** Puts the engine's reason in the diagnostics of the next few apps whose master waits. */
  void explainWaits() {
    awaitingMaster.removeIf(attempt -> !attempt.asks.awaitsMaster());
    for (int left = Math.min(EXPLAINED_AT_ONCE, awaitingMaster.size()); left > 0; left--) {
      HostedAttempt attempt = awaitingMaster.remove();
      attempt.explain("Its master waits: " + engine.whyPending(attempt.app.key) + ".");
      awaitingMaster.add(attempt);
    }
  }

  private Engine.Standing submit(long key, AppAddedSchedulerEvent event, Submission app) throws YarnException {
    try {
      return engine.submit(key, app);
    } catch (YarnException refusal) {
      if (!(scheduler.isCapacity ? event.getPlacementContext() instanceof Admission.Stored : event.getIsAppRecovering())) {
        throw refusal;
      }
      // YARN keeps an app whose capacity queue has lost its label, or whose fair queue is no leaf.
      Engine.Standing standing = engine.submit(key, app.in(scheduler.isCapacity ? app.queue() : RECOVERY_QUEUE, ""));
      LOG.warn("{} is recovered in {}, with no label: {}", event.getApplicationId(), standing.queue(), refusal.getMessage());
      return standing;
    }
  }

  private Submission submission(AppAddedSchedulerEvent event, RMApp source, List<String> groups) throws YarnException {
    if (event.getReservationID() != null && !event.getIsAppRecovering()) {
      throw new YarnException("Allotter does not support reservations");
    }
    ResourceRequest master = null;
    if (!source.getApplicationSubmissionContext().getUnmanagedAM()) {
      // The ResourceManager has put the request for any node first.
      master = source.getAMResourceRequests().get(0);
    }
    Submission.Stage stage = event.getIsAppRecovering() ? Submission.Stage.RECOVERED : Submission.Stage.PLACED;
    String label = master == null || !scheduler.isCapacity ? null : master.getNodeLabelExpression();
    scheduler.labels.declare(label);
    return new Submission(stage, event.getQueue(), event.getUser(), groups, source.getName(),
        event.getApplicatonPriority(), label, master == null ? null : master.getCapability(), workflowOf(source));
  }

  /** Null if no tag names one. */
  private String workflowOf(RMApp app) {
    String prefix = scheduler.getConfig().get(YarnConfiguration.YARN_WORKFLOW_ID_TAG_PREFIX,
        YarnConfiguration.DEFAULT_YARN_WORKFLOW_ID_TAG_PREFIX);
    return Objects.requireNonNullElse(app.getApplicationTags(), Set.<String>of()).stream().map(String::trim)
        .filter(tag -> tag.startsWith(prefix)).map(tag -> tag.substring(prefix.length())).findAny().orElse(null);
  }

  private void stop(HostedAttempt attempt, RMAppAttemptState state, boolean keepsContainers) {
    if (!attempt.isStopped()) {
      attempt.updates.withdrawAll();
      attempt.asks.close();
      attempt.stop(state);
    }
    for (RMContainer container : attempt.getLiveContainers()) {
      if (!keepsContainers || container.getState() != RMContainerState.RUNNING) {
        scheduler.containers.kill(container, SchedulerUtils.COMPLETED_APPLICATION);
      }
    }
  }

  private void send(Event<?> event) {
    context.getDispatcher().getEventHandler().handle(event);
  }
}
