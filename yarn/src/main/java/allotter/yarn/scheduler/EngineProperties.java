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

  /** The features that are refused, each with the value that leaves it off. */
  private static final Map<String, String> MUST_BE = Map.of(
      YarnConfiguration.RM_RESERVATION_SYSTEM_ENABLE, "false",
      YarnConfiguration.RM_PLACEMENT_CONSTRAINTS_HANDLER, "disabled",
      YarnConfiguration.SCHEDULER_CONFIGURATION_STORE_CLASS, "file",
      "yarn.scheduler.capacity.workflow-priority-mappings-override.enable", "false",
      YarnConfiguration.RM_CONFIGURATION_PROVIDER_CLASS, YarnConfiguration.DEFAULT_RM_CONFIGURATION_PROVIDER_CLASS);

  static final String USER_METRICS = "yarn.scheduler.capacity.user-metrics.enable";
  /** The starts of the keys that the ResourceManager or this package acts on, and that the engine would warn of. */
  private static final List<String> HONOURED_HERE = List.of(
      YarnConfiguration.RM_SCHEDULER_INCLUDE_PORT_IN_NODE_NAME,
      YarnConfiguration.SCHEDULER_SKIP_NODE_MULTIPLIER,
      YarnConfiguration.RM_SCHEDULER_AUTOCORRECT_CONTAINER_ALLOCATION,
      YarnConfiguration.NODE_LABELS_ENABLED,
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
    List<Property> properties = new ArrayList<>();
    for (Map.Entry<String, String> entry : conf) {
      String key = entry.getKey();
      String source = Settings.sourceOf(key, conf);
      if (MUST_BE.containsKey(key)) {
        check(key, conf.getTrimmed(key));
      } else if (!source.endsWith("-default.xml") && isForEngine(key, isCapacity)) {
        // Hadoop's defaults are left out: the engine knows them, and would only warn of them.
        String file = source.endsWith(".xml") ? source : YarnConfiguration.YARN_SITE_CONFIGURATION_FILE;
        properties.add(new Property(file, key, conf.get(key)));
      }
    }
    return properties;
  }

  private static boolean isForEngine(String key, boolean isCapacity) {
    return key.startsWith("yarn.") && !key.startsWith(YarnConfiguration.NM_PREFIX)
        && HONOURED_HERE.stream().noneMatch(key::startsWith)
        && !(isCapacity && (key.equals(USER_METRICS) || CapacityRules.honours(key)));
  }

  private static void check(String key, String value) throws IOException {
    if (!value.equalsIgnoreCase(MUST_BE.get(key))) {
      throw new IOException("Allotter does not support " + key + " = " + value + ". It must be " + MUST_BE.get(key) + ".");
    }
  }
}
