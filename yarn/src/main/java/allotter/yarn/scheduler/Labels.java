package allotter.yarn.scheduler;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;

/** Tells the engine of the cluster's node labels as they come into use. The caller holds the scheduler's lock. */
final class Labels {
  private final Engine engine;
  private final RMNodeLabelsManager manager;
  private final Map<String, Boolean> areLent = new HashMap<>();

  Labels(Engine engine, RMNodeLabelsManager manager) {
    this.engine = engine;
    this.manager = manager;
  }

  /** Does nothing for null, or for a label that the cluster lacks. A label can be removed and come back as the other kind. */
  void declare(String label) {
    if (label == null || label.isEmpty()) {
      return;
    }
    for (NodeLabel known : manager.getClusterNodeLabels()) {
      if (known.getName().equals(label) && !Objects.equals(areLent.put(label, !known.isExclusive()), !known.isExclusive())) {
        engine.declareLabel(label, !known.isExclusive());
      }
    }
  }
}
