package allotter.yarn.oracle;

import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;

/** The state of a settled cluster. The Rust side's {@code observation.rs} says what the fields mean. */
record Observation(Map<String, Map<String, Long>> figures, List<Holding> apps, int kills, boolean isSettled) {
  record Holding(boolean isActive, int containers, long astray) {}

  static void putCount(Map<String, Long> figures, String name, int count) {
    if (count < Integer.MAX_VALUE) {
      figures.put(name, (long) count);
    }
  }

  /** Adds a figure for each type. YARN's "no limit" is left out. */
  static void put(Map<String, Long> figures, String name, Resource amount) {
    if (amount.getMemorySize() < Integer.MAX_VALUE) {
      figures.put(name + " memory", amount.getMemorySize());
    }
    if (amount.getVirtualCores() < Integer.MAX_VALUE) {
      figures.put(name + " cpu", amount.getVirtualCores() * 1000L);
    }
    if (amount.getResources().length > 2 && gpusIn(amount) < Integer.MAX_VALUE) {
      figures.put(name + " gpu", gpusIn(amount));
    }
  }

  static long gpusIn(Resource amount) {
    return amount.getResources().length > 2 ? amount.getResourceValue(ResourceInformation.GPU_URI) : 0;
  }
}
