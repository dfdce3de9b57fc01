package allotter.yarn.scheduler;

import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.util.resource.Resources;

/** The engine's {@code QueueStatus}. A capacity queue has a weight of -1. */
record QueueTerms(String path, List<String> children, boolean isStopped, boolean isPreemptable, float weight, String policy,
    int maxRunningApps, Resource share, Resource guarantee, Resource min, Resource reserved, Resource max,
    Resource maxContainer, List<String> labels, String defaultLabel, Map<String, Resource> labelGuarantees) {
  QueueTerms(Answers in) {
    this(in.text(), in.texts(), in.flag(), in.flag(), in.fraction(), in.text(), in.integer(), in.size(), in.size(), in.size(),
        in.size(), in.size(), in.size(), in.texts(), in.text(), in.sizesByName());
  }

  Resource guaranteeIn(String label) {
    return label == null || label.isEmpty() ? guarantee : labelGuarantees.getOrDefault(label, Resources.none());
  }

  boolean isFair() {
    return weight >= 0;
  }
}
