package allotter.yarn.scheduler;

import java.util.List;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.security.QueueACLsManager;

/**
 * Whether a caller may act on an app through its queue, or move it to another. The ResourceManager
 * has such a class for each stock scheduler. The one that it gives to any other checks moves even
 * with ACLs off, and hides the app and the caller's proxies from the provider.
 */
final class AppAccess extends QueueACLsManager {
  private static final String FIELD = "queueACLsManager";

  private final AllotterScheduler allotter;
  private final boolean hasAcls;

  private AppAccess(AllotterScheduler scheduler, Configuration conf) {
    super(scheduler, conf);
    allotter = scheduler;
    hasAcls = YarnConfiguration.isAclEnabled(conf);
  }

  /** YARN has no call for this, so it writes the two fields that hold the manager. */
  static void install(AllotterScheduler scheduler, RMContext context, Configuration conf) throws IllegalAccessException {
    if (context.getResourceManager() != null) {
      var access = new AppAccess(scheduler, conf);
      FieldUtils.writeField(context.getResourceManager(), FIELD, access, true);
      FieldUtils.writeField(context.getClientRMService(), FIELD, access, true);
    }
  }

  @Override
  public boolean checkAccess(UserGroupInformation user, QueueACL acl, RMApp app, String address, List<String> forwardedFor) {
    if (!hasAcls) {
      return true;
    }
    Caller caller = caller(user, app, address, forwardedFor);
    HostedQueue queue = allotter.queues.find(app.getQueue());
    if (queue != null) {
      return allotter.access.allows(queue, caller, acl);
    }
    // The CapacityScheduler lets anybody in here, but keeps an empty created queue for far longer.
    return allotter.isCapacity && allotter.access.allows(Queues.fullPath(app.getQueue()), true, caller, acl);
  }

  @Override
  public boolean checkAccess(UserGroupInformation user, QueueACL acl, RMApp app, String address, List<String> forwardedFor,
      String target) {
    if (!hasAcls) {
      return true;
    }
    HostedQueue queue = allotter.queues.find(target);
    return queue != null && allotter.access.allows(queue, caller(user, app, address, forwardedFor), acl);
  }

  private Caller caller(UserGroupInformation user, RMApp app, String address, List<String> forwardedFor) {
    return allotter.isCapacity ? new Caller(user, app.getApplicationId().toString(), app.getName(), address, forwardedFor)
        : new Caller(user);
  }
}
