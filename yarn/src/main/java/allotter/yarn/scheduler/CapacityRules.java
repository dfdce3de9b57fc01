package allotter.yarn.scheduler;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.authorize.AccessControlList;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.security.AccessType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AppPriorityACLConfigurationParser;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AppPriorityACLGroup;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AutoCreatedQueueTemplate;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueuePath;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueuePrefixes;
import org.apache.hadoop.yarn.server.resourcemanager.security.AppPriorityACLsManager;

/** The keys of capacity queues that the engine has no part in: who may do what, and for how long. */
final class CapacityRules {
  private static final String PRIORITY_ACL = "acl_application_max_priority";
  private static final String MAX_LIFETIME = CapacitySchedulerConfiguration.MAXIMUM_LIFETIME_SUFFIX;
  private static final String DEFAULT_LIFETIME = CapacitySchedulerConfiguration.DEFAULT_LIFETIME_SUFFIX;
  private static final Set<String> OF_QUEUES =
      Set.of("acl_submit_applications", "acl_administer_queue", PRIORITY_ACL, MAX_LIFETIME, DEFAULT_LIFETIME);

  /** In seconds. One that is not positive is none. */
  record Lifetimes(long max, long byDefault, boolean hasDefault) {
    long grant(long wanted) {
      long lifetime = wanted > 0 ? wanted : byDefault;
      return max > 0 ? Math.min(lifetime, max) : lifetime;
    }
  }

  final CapacitySchedulerConfiguration conf;
  private final Priority highest;

  CapacityRules(Configuration properties, Configuration running) throws IOException {
    conf = new CapacitySchedulerConfiguration(properties, false);
    // A queue file cannot switch the ACLs on or off.
    conf.setBoolean(YarnConfiguration.YARN_ACL_ENABLE, YarnConfiguration.isAclEnabled(running));
    // It is built on first use, which must not be on two threads at once.
    conf.getConfigurationProperties();
    highest = Priority.newInstance(conf.getInt(YarnConfiguration.MAX_CLUSTER_LEVEL_APPLICATION_PRIORITY, 0));
    for (Map.Entry<String, String> entry : conf) {
      check(entry.getKey());
    }
  }

  static boolean honours(String key) {
    return key.equals(CapacitySchedulerConfiguration.APP_FAIL_FAST)
        || key.equals(YarnConfiguration.MAX_CLUSTER_LEVEL_APPLICATION_PRIORITY)
        || (key.startsWith(CapacitySchedulerConfiguration.PREFIX + "root.")
            && OF_QUEUES.contains(key.substring(key.lastIndexOf('.') + 1)));
  }

  Map<AccessType, AccessControlList> aclsOfDeclared(String path) {
    return conf.getAcls(new QueuePath(path));
  }

  Map<AccessType, AccessControlList> aclsOfCreated(String path, boolean isLeaf) {
    QueuePath parent = new QueuePath(path).getParentObject();
    if (conf.isAutoCreateChildQueueEnabled(parent)) {
      return conf.getACLsForLegacyAutoCreatedLeafQueue(parent);
    }
    var template = new AutoCreatedQueueTemplate(conf, parent);
    return isLeaf ? CapacitySchedulerConfiguration.getACLsForFlexibleAutoCreatedLeafQueue(template)
        : CapacitySchedulerConfiguration.getACLsForFlexibleAutoCreatedParentQueue(template);
  }

  /** With the ACLs of this one leaf. */
  AppPriorityACLsManager priorityAcls(String leaf, Set<String> declared) {
    var acls = new AppPriorityACLsManager(conf);
    acls.addPrioirityACLs(parsePriorityAcl(get(leaf, true, declared, PRIORITY_ACL, "")), leaf);
    return acls;
  }

  Lifetimes lifetimes(String path, boolean isLeaf, Set<String> declared) {
    long max = Long.parseLong(get(path, isLeaf, declared, MAX_LIFETIME, "-1").trim());
    long byDefault = Long.parseLong(get(path, isLeaf, declared, DEFAULT_LIFETIME, "-1").trim());
    boolean hasDefault = byDefault >= 0;
    if (path.contains(".")) {
      Lifetimes above = lifetimes(new QueuePath(path).getParent(), false, declared);
      max = max >= 0 ? max : above.max;
      if (!hasDefault && above.hasDefault) {
        byDefault = Math.min(above.byDefault, max);
        hasDefault = true;
      }
      byDefault = byDefault > 0 ? byDefault : max;
    }
    return new Lifetimes(max, byDefault, hasDefault);
  }

  boolean preemptsWithin(String leaf, Set<String> declared) {
    String key = "intra-queue-preemption.disable_preemption";
    String disabled = null;
    for (String path = leaf; disabled == null && path != null; path = new QueuePath(path).getParent()) {
      disabled = get(path, path.equals(leaf), declared, key, null);
    }
    return conf.getBoolean(CapacitySchedulerConfiguration.INTRAQUEUE_PREEMPTION_ENABLED, false)
        && (disabled == null || !Boolean.parseBoolean(disabled.trim()));
  }

  /** A queue's own value or, if it is created on demand, that of its template. */
  String get(String path, boolean isLeaf, Set<String> declared, String key, String byDefault) {
    var queue = new QueuePath(path);
    String own = conf.get(QueuePrefixes.getQueuePrefix(queue) + key);
    if (own != null || declared.contains(path)) {
      return own != null ? own : byDefault;
    }
    QueuePath parent = queue.getParentObject();
    if (conf.isAutoCreateChildQueueEnabled(parent)) {
      return conf.get(QueuePrefixes.getQueuePrefix(parent) + "leaf-queue-template." + key, byDefault);
    }
    var template = new AutoCreatedQueueTemplate(conf, parent);
    Map<String, String> ofKind = isLeaf ? template.getLeafOnlyProperties() : template.getParentOnlyProperties();
    return conf.substituteCommonVariables(
        ofKind.getOrDefault(key, template.getTemplateProperties().getOrDefault(key, byDefault)));
  }

  private List<AppPriorityACLGroup> parsePriorityAcl(String text) {
    return new AppPriorityACLConfigurationParser().getPriorityAcl(highest, text);
  }

  /** So that a bad value is refused with the file, and not with an app. */
  private void check(String key) throws IOException {
    try {
      if (honours(key) && key.endsWith(PRIORITY_ACL)) {
        parsePriorityAcl(conf.get(key));
      } else if (honours(key) && key.endsWith("-lifetime")) {
        Long.parseLong(conf.getTrimmed(key));
      }
    } catch (RuntimeException error) {
      throw new IOException(Settings.sourceOf(key, conf) + ": " + key + ": '" + conf.get(key) + "' cannot be read", error);
    }
  }
}
