package allotter.yarn.scheduler;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Which of the ResourceManager's properties the engine is given. */
final class EngineProperties {
  /** With the value that Hadoop has resolved. */
  record Property(String file, String key, String value) {}

  static final String USER_METRICS = "yarn.scheduler.capacity.user-metrics.enable";
  /** The starts of the keys that the ResourceManager or this package acts on, and that the engine would warn of. */
  private static final List<String> HONOURED_HERE = List.of(
      YarnConfiguration.RM_SCHEDULER_INCLUDE_PORT_IN_NODE_NAME,
      YarnConfiguration.SCHEDULER_SKIP_NODE_MULTIPLIER,
      YarnConfiguration.RM_SCHEDULER_AUTOCORRECT_CONTAINER_ALLOCATION,
      YarnConfiguration.NODE_LABELS_ENABLED,
      YarnConfiguration.RM_CONFIGURATION_PROVIDER_CLASS,
      YarnConfiguration.RM_AUTO_UPDATE_CONTAINERS,
      YarnConfiguration.RM_RESERVATION_SYSTEM_ENABLE,
      YarnConfiguration.RM_PREFIX + "placement-constraints.",
      YarnConfiguration.YARN_PREFIX + "scheduler.configuration.",
      YarnConfiguration.YARN_WORKFLOW_ID_TAG_PREFIX,
      YarnConfiguration.EXCLUSIVE_ENFORCED_PARTITIONS,
      YarnConfiguration.RM_PREFIX + "opportunistic",
      YarnConfiguration.RM_PREFIX + "nm-container-queuing.",
      YarnConfiguration.RM_PREFIX + "node-labels.am.default-",
      YarnConfiguration.RM_PREFIX + "node-labels.provider",
      YarnConfiguration.RM_PREFIX + "nodes.",
      YarnConfiguration.RM_PREFIX + "nodemanager.minimum.version",
      YarnConfiguration.RM_PREFIX + "nodemanager-graceful-decommission-",
      YarnConfiguration.RM_PREFIX + "resource-tracker.",
      YarnConfiguration.RM_PREFIX + "submission-preprocessor.",
      YarnConfiguration.RM_PREFIX + "application.max-tag",
      YarnConfiguration.RM_PREFIX + "am.max-attempts",
      YarnConfiguration.RM_PREFIX + "am.global.max-attempts",
      YarnConfiguration.RM_PREFIX + "am-scheduling.",
      YarnConfiguration.RM_PREFIX + "work-preserving-recovery.",
      YarnConfiguration.RM_PREFIX + "resource-profiles.",
      YarnConfiguration.RM_PREFIX + "application-master-service.processors",
      YarnConfiguration.RM_PREFIX + "rm.container-allocation.expiry-",
      YarnConfiguration.RM_PREFIX + "application-tag-based-placement.",
      YarnConfiguration.RM_PREFIX + "application-timeouts.",
      YarnConfiguration.YARN_ACL_ENABLE,
      YarnConfiguration.YARN_ADMIN_ACL,
      YarnConfiguration.YARN_AUTHORIZATION_PROVIDER,
      "yarn.am.liveness-monitor.",
      "yarn.nm.liveness-monitor.",
      "yarn.node-attribute.fs-store.",
      "yarn.node-labels.configuration-type",
      "yarn.node-labels.fs-store.",
      "yarn.resource.dynamic.");

  private EngineProperties() {}

  static List<Property> of(Configuration conf, boolean isCapacity) throws IOException {
    if (conf.getBoolean(YarnConfiguration.RM_RESERVATION_SYSTEM_ENABLE, false)) {
      throw new IOException("Allotter does not support " + YarnConfiguration.RM_RESERVATION_SYSTEM_ENABLE
          + " = true. It must be false.");
    }
    List<Property> properties = new ArrayList<>();
    for (Map.Entry<String, String> entry : conf) {
      String key = entry.getKey();
      String source = Settings.sourceOf(key, conf);
      if (!source.endsWith("-default.xml") && isForEngine(key, isCapacity)) {
        // Hadoop's defaults are left out: the engine knows them, and would only warn of them.
        String file = source.endsWith(".xml") || source.equals(Settings.STORE)
            ? source : YarnConfiguration.YARN_SITE_CONFIGURATION_FILE;
        properties.add(new Property(file, key, conf.get(key)));
      }
    }
    return properties;
  }

  private static boolean isForEngine(String key, boolean isCapacity) {
    return key.startsWith("yarn.") && !key.startsWith(YarnConfiguration.NM_PREFIX)
        && HONOURED_HERE.stream().noneMatch(key::startsWith)
        && !(key.startsWith(YarnConfiguration.RESOURCE_TYPES) && key.endsWith(".tags"))
        && !(isCapacity && (key.equals(USER_METRICS) || CapacityRules.honours(key)));
  }
}
