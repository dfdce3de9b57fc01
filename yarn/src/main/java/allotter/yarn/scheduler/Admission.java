package allotter.yarn.scheduler;

import java.util.stream.Stream;
import org.apache.hadoop.ipc.Server;
import org.apache.hadoop.security.AccessControlException;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.placement.ApplicationPlacementContext;
import org.apache.hadoop.yarn.server.resourcemanager.placement.PlacementRule;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.security.AppPriorityACLsManager;

/**
 * Decides on a new app before the ResourceManager stores it: its queue, whether its user may submit
 * there, and its priority. The ResourceManager places an app and then asks for its priority, on the
 * client's thread. Only the second call names the real user: an app's tag can name another for the first.
 */
final class Admission extends PlacementRule {
  /** The queue is null if no rule applies. */
  private record Placed(ApplicationSubmissionContext app, String queue) {}

  /** Marks an app from the state store. One whose master has never run is then added as a new one is. */
  static final class Stored extends ApplicationPlacementContext {
    Stored(String queue) {
      super(queue);
    }
  }

  private final AllotterScheduler scheduler;
  private final ThreadLocal<Placed> lastPlaced = new ThreadLocal<>();

  Admission(AllotterScheduler scheduler) {
    this.scheduler = scheduler;
  }

  @Override
  public boolean initialize(ResourceScheduler unused) {
    return true;
  }

  @Override
  public ApplicationPlacementContext getPlacementForApp(ApplicationSubmissionContext app, String user)
      throws YarnException {
    String queue = queueByRules(app, user, Submission.Stage.NEW);
    lastPlaced.set(new Placed(app, queue));
    return queue == null ? null : new ApplicationPlacementContext(queue);
  }

  @Override
  public ApplicationPlacementContext getPlacementForApp(ApplicationSubmissionContext app, String user,
      boolean isRecovery) throws YarnException {
    if (!isRecovery) {
      return getPlacementForApp(app, user);
    }
    lastPlaced.remove();
    String stored = app.getQueue();
    // The CapacityScheduler may have stored only the last name of a leaf that a mapping creates.
    if (scheduler.isCapacity && !stored.contains(".") && scheduler.queues.find(stored) == null) {
      String mapped = queueByRules(app, user, Submission.Stage.RECOVERED);
      if (mapped != null && mapped.endsWith("." + stored)) {
        app.setQueue(mapped);
      }
    }
    return new Stored(app.getQueue());
  }

  /** Gives the app's priority, unless it is refused. */
  Priority admit(ApplicationId id, UserGroupInformation user, String asked, Priority wanted) throws YarnException {
    Placed placed = lastPlaced.get();
    lastPlaced.remove();
    ApplicationSubmissionContext app = placed != null && placed.app.getApplicationId().equals(id) ? placed.app : null;
    boolean isUnplaced = app != null && placed.queue == null;
    var submission = new Submission(isUnplaced ? Submission.Stage.NEW : Submission.Stage.PLACED,
        app == null || isUnplaced ? asked : placed.queue, user.getShortUserName(),
        Submission.groupsOf(user.getShortUserName()), app == null ? null : app.getApplicationName(), null,
        app != null && scheduler.isCapacity ? app.getNodeLabelExpression() : null, null, null);
    Engine.Standing standing = scheduler.locked(() -> {
      scheduler.labels.declare(submission.label());
      return scheduler.engine.preview(submission);
    });
    Caller caller = scheduler.isCapacity ? new Caller(user, id.toString(), submission.name(), Server.getRemoteAddress(), null)
        : new Caller(user);
    YarnException denial = YarnConfiguration.isAclEnabled(scheduler.getConfig()) ? denial(id, standing.queue(), caller) : null;
    if (denial != null) {
      throw denial;
    }
    if (app != null) {
      // The app goes to the queue that was checked, and a restart finds it there.
      app.setQueue(standing.queue());
    }
    return scheduler.isCapacity ? priority(id, user, standing.queue(), wanted, standing.priority()) : Priority.newInstance(0);
  }

  /**
   * The FairScheduler checks once more as it takes an app: with ACLs off too, and without the real
   * user. Gives the refusal, or null.
   */
  YarnException checkAgain(AppAddedSchedulerEvent event) {
    return scheduler.isCapacity || event.getIsAppRecovering() ? null : denial(event.getApplicationId(),
        Queues.fullPath(event.getQueue()), new Caller(UserGroupInformation.createRemoteUser(event.getUser())));
  }

  /** For a capacity leaf. {@code wanted} may be null. */
  Priority priority(ApplicationId id, UserGroupInformation user, String leaf, Priority wanted, int byDefault)
      throws YarnException {
    AppPriorityACLsManager acls = scheduler.settings.capacity().priorityAcls(leaf, scheduler.access.declared());
    Priority asked = wanted != null ? wanted : acls.getDefaultPriority(leaf, user);
    Priority priority = Priority.newInstance(
        Math.min(asked == null ? byDefault : asked.getPriority(), scheduler.getMaxClusterLevelAppPriority().getPriority()));
    if (!acls.checkAccess(user, leaf, priority)) {
      throw new YarnException(new AccessControlException(
          "User " + user + " does not have permission to submit/update " + id + " for " + priority));
    }
    return priority;
  }

  /** Null if the caller may submit. */
  private YarnException denial(ApplicationId id, String leaf, Caller caller) {
    boolean isAllowed = Stream.of(QueueACL.SUBMIT_APPLICATIONS, QueueACL.ADMINISTER_QUEUE)
        .anyMatch(acl -> scheduler.access.allows(leaf, true, caller, acl));
    return isAllowed ? null : new YarnException(new AccessControlException(
        "User " + caller.user().getShortUserName() + " does not have permission to submit " + id + " to queue " + leaf));
  }

  private String queueByRules(ApplicationSubmissionContext app, String user, Submission.Stage stage) throws YarnException {
    String asked = app.getQueue();
    var submission = new Submission(stage, asked == null || asked.isEmpty() ? "default" : asked, user,
        Submission.groupsOf(user), app.getApplicationName(), null, null, null, null);
    return scheduler.locked(() -> scheduler.engine.queueByRules(submission));
  }
}
