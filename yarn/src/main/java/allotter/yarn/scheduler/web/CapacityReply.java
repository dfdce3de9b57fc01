package allotter.yarn.scheduler.web;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.hadoop.yarn.api.records.QueueState;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.security.AccessType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AutoCreatedQueueTemplate;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueuePath;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.UserInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.CapacitySchedulerHealthInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.CapacitySchedulerInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.CapacitySchedulerLeafQueueInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.CapacitySchedulerQueueInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.CapacitySchedulerQueueInfoList;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.LeafQueueTemplateInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.PartitionResourcesInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.QueueAclInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.QueueAclsInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.QueueCapacitiesInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.ResourceInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.ResourcesInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.SchedulerInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.UsersInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.helper.CapacitySchedulerInfoHelper;
import org.apache.hadoop.yarn.util.resource.ResourceCalculator;
import org.apache.hadoop.yarn.util.resource.Resources;

/** {@code /ws/v1/cluster/scheduler}, as the CapacityScheduler answers it. */
final class CapacityReply {
  private final QueueView root;
  private final ResourceCalculator calculator;
  private final CapacitySchedulerConfiguration conf;

  CapacityReply(QueueView root, ResourceCalculator calculator) {
    this.root = root;
    this.calculator = calculator;
    conf = root.capacity().conf();
  }

  SchedulerInfo info() {
    Reply<?> health = Reply.of(CapacitySchedulerHealthInfo.class).set("lastrun", System.currentTimeMillis());
    return common(Reply.of(CapacitySchedulerInfo.class), root, root).set("schedulerName", "Capacity Scheduler")
        .set("queueCapacityVectorInfo", share(root, root, "").vector()).set("health", health.info()).info();
  }

  /** What the root has too. */
  private <T> Reply<T> common(Reply<T> reply, QueueView queue, QueueView parent) {
    Figures it = queue.figures();
    var path = new QueuePath(it.path());
    CapacityShare share = share(queue, parent, "");
    var capacities = new QueueCapacitiesInfo();
    labelsOf(queue).forEach(label -> capacities.add(share(queue, parent, label).info()));
    String creation = conf.isAutoCreateChildQueueEnabled(path) ? "legacy"
        : conf.isAutoQueueCreationV2Enabled(path) || it.isCreated() && !it.isLeaf() ? "flexible" : "off";
    share.addTo(reply).set("queuePath", it.path()).set("queueName", queue.name()).set("maxParallelApps", queue.maxRunningApps())
        .set("isAbsoluteResource", share.mode().equals("absolute")).set("mode", share.mode()).set("capacities", capacities)
        .set("maximumAllocation", queue.maxContainer()).set("queueAcls", acls(queue))
        .set("queuePriority", (int) number(queue, "priority", "0")).set("queueType", it.isLeaf() ? "leaf" : "parent")
        .set("creationMethod", !it.isCreated() ? "static" : isOfLegacyParent(queue) ? "dynamicLegacy" : "dynamicFlexible")
        .set("autoCreationEligibility", creation).set("defaultNodeLabelExpression", queue.capacity().defaultLabel())
        .set("orderingPolicyInfo", it.isLeaf() ? setting(queue, "ordering-policy", "fifo") : orderOfParent(queue));
    if (!it.isLeaf()) {
      var template = new AutoCreatedQueueTemplate(conf, path);
      var children = new CapacitySchedulerQueueInfoList();
      queue.children().stream().sorted(Comparator.comparing(child -> !child.figures().isLeaf()))
          .forEach(child -> children.addToQueueInfoList(ofQueue(child, queue)));
      reply.set("queues", children)
          .set("autoQueueTemplateProperties",
          CapacitySchedulerInfoHelper.getAutoCreatedTemplate(template.getTemplateProperties()))
          .set("autoQueueParentTemplateProperties",
          CapacitySchedulerInfoHelper.getAutoCreatedTemplate(template.getParentOnlyProperties()))
          .set("autoQueueLeafTemplateProperties",
          CapacitySchedulerInfoHelper.getAutoCreatedTemplate(template.getLeafOnlyProperties()));
    }
    return reply;
  }

  private CapacitySchedulerQueueInfo ofQueue(QueueView queue, QueueView parent) {
    Figures it = queue.figures();
    var path = new QueuePath(it.path());
    Reply<? extends CapacitySchedulerQueueInfo> reply = it.isLeaf() ? ofLeaf(queue) : Reply.of(CapacitySchedulerQueueInfo.class);
    List<PartitionResourcesInfo> usage = labelsOf(queue).stream().map(queue.byLabel()::get).map(of -> usage(of.label(), of.used(),
        of.reserved(), of.pending(), it.isLeaf() ? List.of(of.amUsed(), of.amLimit(), of.userAmLimit()) : null)).toList();
    return share(queue, parent, "").addAbsoluteTo(common(reply, queue, parent))
        .set("numApplications", it.activeApps() + it.inactiveApps() + it.heldBackApps())
        .set("state", queue.capacity().isStopped() ? QueueState.STOPPED : QueueState.RUNNING)
        .set("resourcesUsed", it.used())
        .set("resources", Reply.of(ResourcesInfo.class).set("resourceUsagesByPartition", usage).info())
        .set("nodeLabels", new ArrayList<>(new TreeSet<>(queue.capacity().labels())))
        .set("allocatedContainers", queue.containers()).set("pendingContainers", queue.pendingContainers())
        .set("minEffectiveCapacity", it.guarantee()).set("maxEffectiveCapacity", share(queue, parent, "").max())
        .set("autoCreateChildQueueEnabled", conf.isAutoCreateChildQueueEnabled(path))
        .set("leafQueueTemplate", new LeafQueueTemplateInfo(conf, path)).info();
  }

  private Reply<CapacitySchedulerLeafQueueInfo> ofLeaf(QueueView leaf) {
    Figures it = leaf.figures();
    var users = new ArrayList<UserInfo>();
    it.users().forEach(user -> users.add(ofUser(leaf, user)));
    // YARN lifts both limits for a leaf that it creates on demand.
    boolean isLifted = it.isCreated() && !isOfLegacyParent(leaf);
    return Reply.of(CapacitySchedulerLeafQueueInfo.class).set("numActiveApplications", it.activeApps())
        .set("numPendingApplications", it.inactiveApps()).set("numContainers", leaf.capacity().containersOnAllNodes())
        .set("maxApplications", it.maxApps()).set("maxApplicationsPerUser", it.maxAppsPerUser())
        .set("userLimit", number(leaf, "minimum-user-limit-percent", global("minimum-user-limit-percent", "100")))
        .set("userLimitFactor", number(leaf, "user-limit-factor", isLifted ? "-1" : global("user-limit-factor", "1")))
        .set("users", new UsersInfo(users)).set("configuredMaxAMResourceLimit", amShare(leaf))
        .set("AMResourceLimit", it.amLimit()).set("usedAMResource", it.amUsed()).set("userAMResourceLimit", it.userAmLimit())
        .set("preemptionDisabled", !leaf.isPreemptable()).set("intraQueuePreemptionDisabled", !leaf.capacity().preemptsWithin())
        .set("defaultPriority", (int) number(leaf, "default-application-priority", "0"))
        .set("isAutoCreatedLeafQueue", it.isCreated() && !isLifted)
        .set("maxApplicationLifetime", leaf.capacity().maxLifetime())
        .set("defaultApplicationLifetime", leaf.capacity().defaultLifetime());
  }

  private UserInfo ofUser(QueueView leaf, Figures.User user) {
    List<PartitionResourcesInfo> usage = new ArrayList<>();
    Resource everywhere = Resource.newInstance(0, 0);
    leaf.byLabel().forEach((label, figures) -> figures.users().stream().filter(it -> it.name().equals(user.name()))
        .forEach(it -> {
          Resources.addTo(everywhere, it.used());
          if (label.isEmpty() || !Resources.isNone(Resources.add(it.used(), it.pending()))) {
            usage.add(usage(label, it.used(), Resources.none(), it.pending(),
                List.of(it.amUsed(), it.amLimit(), Resources.none())));
          }
        }));
    return Reply.of(UserInfo.class).set("username", user.name()).set("resourcesUsed", everywhere)
        .set("numActiveApplications", user.activeApps()).set("numPendingApplications", user.waitingApps())
        .set("AMResourceUsed", user.amUsed()).set("userResourceLimit", user.limit())
        .set("resources", Reply.of(ResourcesInfo.class).set("resourceUsagesByPartition", usage).info())
        .set("userWeight", number(leaf, "user-settings." + user.name() + ".weight", "1"))
        .set("isActive", !Resources.isNone(user.pending())).info();
  }

  /** {@code masters} has their usage, their limit and a user's, or is null. */
  private static PartitionResourcesInfo usage(String label, Resource used, Resource reserved, Resource pending,
      List<Resource> masters) {
    Function<Integer, ResourceInfo> ofMasters = at -> masters == null ? null : new ResourceInfo(masters.get(at));
    return new PartitionResourcesInfo(label, new ResourceInfo(used), new ResourceInfo(reserved), new ResourceInfo(pending),
        ofMasters.apply(0), ofMasters.apply(1), ofMasters.apply(2));
  }

  private QueueAclsInfo acls(QueueView queue) {
    Map<String, String> byType = new TreeMap<>(Map.of(AccessType.APPLICATION_MAX_PRIORITY.name(),
        queue.capacity().setting().apply("acl_application_max_priority", "*")));
    queue.capacity().acls().forEach((type, acl) -> byType.put(type.name(), acl.getAclString()));
    var acls = new QueueAclsInfo();
    byType.forEach((type, acl) -> acls.add(new QueueAclInfo(type, acl)));
    return acls;
  }

  private CapacityShare share(QueueView queue, QueueView parent, String label) {
    return new CapacityShare(queue, parent, root, label, calculator, queue.figures().isLeaf() ? amShare(queue) : 0);
  }

  /** The partitions in which it has a guarantee, or holds or wants anything. */
  private static List<String> labelsOf(QueueView queue) {
    return queue.byLabel().values().stream().filter(it -> it.label().isEmpty()
        || Stream.of(it.guarantee(), it.used(), it.pending()).anyMatch(amounts -> amounts.getMemorySize() > 0))
        .map(Figures::label).toList();
  }

  private String orderOfParent(QueueView queue) {
    for (String path = queue.path(); path != null; path = new QueuePath(path).getParent()) {
      String own = conf.getTrimmed(CapacitySchedulerConfiguration.PREFIX + path + ".ordering-policy");
      if (own != null) {
        return own;
      }
    }
    return "utilization";
  }

  private boolean isOfLegacyParent(QueueView queue) {
    return conf.isAutoCreateChildQueueEnabled(new QueuePath(queue.path()).getParentObject());
  }

  private float amShare(QueueView leaf) {
    String key = "maximum-am-resource-percent";
    return number(leaf, key, leaf.figures().isCreated() && !isOfLegacyParent(leaf) ? "1" : global(key, "0.1"));
  }

  private String global(String key, String byDefault) {
    return conf.get(CapacitySchedulerConfiguration.PREFIX + key, byDefault);
  }

  private static String setting(QueueView queue, String key, String byDefault) {
    return queue.capacity().setting().apply(key, byDefault).trim();
  }

  private static float number(QueueView queue, String key, String byDefault) {
    return NumberUtils.toFloat(setting(queue, key, byDefault), NumberUtils.toFloat(byDefault));
  }
}
