package allotter.yarn.scheduler;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.authorize.AccessControlList;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.security.AccessType;
import org.apache.hadoop.yarn.security.ConfiguredYarnAuthorizer;
import org.apache.hadoop.yarn.security.Permission;
import org.apache.hadoop.yarn.security.PrivilegedEntity;
import org.apache.hadoop.yarn.security.YarnAuthorizationProvider;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerUtils;

/**
 * Who may use a queue, under one reading of the settings. YARN's authorization provider decides, as
 * it does for the stock schedulers. It may wait for a directory, so ask outside the scheduler's lock.
 */
final class QueueAccess {
  private final YarnAuthorizationProvider provider;
  private final CapacityRules capacity;
  private final Map<String, Map<AccessType, AccessControlList>> declared = new HashMap<>();

  QueueAccess(Configuration running, Settings settings, List<Engine.Declared> queues) {
    provider = YarnAuthorizationProvider.getInstance(running);
    capacity = settings.capacity();
    for (Engine.Declared queue : queues) {
      declared.put(queue.path(), capacity == null ? aclsOf(queue) : capacity.aclsOfDeclared(queue.path()));
    }
  }

  Set<String> declared() {
    return declared.keySet();
  }

  /** Those that are set on the queue itself, or by its template. */
  Map<AccessType, AccessControlList> aclsOf(String path, boolean isLeaf) {
    return capacity == null || declared.containsKey(path)
        ? declared.getOrDefault(path, Map.of()) : capacity.aclsOfCreated(path, isLeaf);
  }

  /** Gives the provider the ACLs. A queue that only {@code previous}, if any, declares loses its own. */
  void publish(QueueAccess previous) throws IOException {
    Map<String, Map<AccessType, AccessControlList>> all = new HashMap<>(declared);
    if (previous != null) {
      previous.declared().forEach(path -> all.putIfAbsent(path, aclsOf(new Engine.Declared(path, null, null))));
    }
    List<Permission> permissions = new ArrayList<>();
    all.forEach((path, acls) -> permissions.add(new Permission(new PrivilegedEntity(path), acls)));
    provider.setPermission(permissions, UserGroupInformation.getCurrentUser());
  }

  boolean allows(HostedQueue queue, Caller caller, QueueACL acl) {
    return allows(queue.getQueueName(), queue.terms.children().isEmpty(), caller, acl);
  }

  /** For a queue that need not exist. A template's ACL does not overrule a provider other than the default. */
  boolean allows(String path, boolean isLeaf, Caller caller, QueueACL acl) {
    return provider.checkPermission(caller.request(path, acl))
        || (provider.getClass() == ConfiguredYarnAuthorizer.class && templateAllows(path, isLeaf, caller, acl));
  }

  /** Created queues come and go, and a provider never forgets one, so it is not told of them. */
  private boolean templateAllows(String path, boolean isLeaf, Caller caller, QueueACL acl) {
    if (capacity == null || declared.containsKey(path) || !path.contains(".")) {
      return false;
    }
    return capacity.aclsOfCreated(path, isLeaf).get(SchedulerUtils.toAccessType(acl)).isUserAllowed(caller.user())
        || templateAllows(path.substring(0, path.lastIndexOf('.')), false, caller, acl);
  }

  private static Map<AccessType, AccessControlList> aclsOf(Engine.Declared queue) {
    String byDefault = queue.path().equals("root") ? "*" : " ";
    return Map.of(AccessType.SUBMIT_APP, new AccessControlList(Objects.requireNonNullElse(queue.submit(), byDefault)),
        AccessType.ADMINISTER_QUEUE, new AccessControlList(Objects.requireNonNullElse(queue.administer(), byDefault)));
  }
}
