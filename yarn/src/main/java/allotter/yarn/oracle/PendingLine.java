package allotter.yarn.oracle;

import allotter.yarn.rig.Fakes;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.commons.collections4.IteratorUtils;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.FifoOrderingPolicyForPendingApps;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.IteratorSelector;

/** A leaf's inactive apps, shown to YARN one at a time, so that it works out each one's user's limit on masters. */
final class PendingLine extends FifoOrderingPolicyForPendingApps<FiCaSchedulerApp> {
  private final AbstractLeafQueue leaf;
  private FiCaSchedulerApp shown;

  private PendingLine(AbstractLeafQueue leaf) {
    this.leaf = leaf;
    addAllSchedulableEntities(leaf.getPendingApplications());
    Fakes.write(leaf, "pendingOrderingPolicy", this);
  }

  static PendingLine of(AbstractLeafQueue leaf) {
    return leaf.getPendingAppsOrderingPolicy() instanceof PendingLine line ? line : new PendingLine(leaf);
  }

  void activateEach() {
    for (FiCaSchedulerApp app : List.copyOf(getSchedulableEntities())) {
      shown = app;
      Fakes.call(leaf, "activateApplications");
    }
    shown = null;
  }

  @Override
  public Iterator<FiCaSchedulerApp> getAssignmentIterator(IteratorSelector selector) {
    return shown == null ? Collections.emptyIterator()
        : IteratorUtils.filteredIterator(super.getAssignmentIterator(selector), shown::equals);
  }
}
