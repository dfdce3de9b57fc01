package allotter.yarn.scheduler;

import java.util.List;
import org.apache.hadoop.ipc.Server;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.security.AccessRequest;
import org.apache.hadoop.yarn.security.PrivilegedEntity;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerUtils;

/** What an authorization provider is told of a call. All but the user may be null. */
record Caller(UserGroupInformation user, String appId, String appName, String address, List<String> forwardedFor) {
  /** The present call, about no app. */
  Caller(UserGroupInformation user) {
    this(user, null, null, Server.getRemoteAddress(), null);
  }

  AccessRequest request(String queue, QueueACL acl) {
    return new AccessRequest(new PrivilegedEntity(queue), user, SchedulerUtils.toAccessType(acl), appId, appName,
        address, forwardedFor);
  }
}
