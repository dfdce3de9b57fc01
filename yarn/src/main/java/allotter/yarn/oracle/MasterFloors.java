package allotter.yarn.oracle;

import allotter.yarn.rig.Fakes;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.util.resource.Resources;

/** Lifts a fair leaf's limit on masters while one waits that fits under the engine's floor. */
final class MasterFloors {
  private final FairScheduler scheduler;
  private final Map<FSLeafQueue, Float> lifted = new HashMap<>();

  MasterFloors(FairScheduler scheduler) {
    this.scheduler = scheduler;
  }

  void lift() {
    restore();
    for (var entry : scheduler.getSchedulerApplications().values()) {
      FSAppAttempt app = entry.getCurrentAppAttempt();
      FSLeafQueue leaf = app.getQueue();
      if ((boolean) Fakes.call(app, "isOverAMShareLimit") && fitsUnderFloor(leaf, app)) {
        lifted.put(leaf, (float) Fakes.call(leaf, "getMaxAMShare"));
        Fakes.write(leaf, "maxAMShare", -1f);
      }
    }
  }

  void restore() {
    lifted.forEach((leaf, share) -> Fakes.write(leaf, "maxAMShare", share));
    lifted.clear();
  }

  private boolean fitsUnderFloor(FSLeafQueue leaf, FSAppAttempt app) {
    var used = (Resource) Fakes.read(leaf, "amResourceUsage");
    Resource floor = Resources.componentwiseMin(leaf.getMaxShare(), Resources.isNone(used) ? scheduler.getClusterResource()
        : Resources.componentwiseMax(leaf.getMinShare(), scheduler.getRootQueueMetrics().getAvailableResources()));
    Resource share = leaf.getFairShare();
    Resource base = Resource.newInstance(share.getMemorySize() > 0 ? share.getMemorySize() : floor.getMemorySize(),
        share.getVirtualCores() > 0 ? share.getVirtualCores() : floor.getVirtualCores());
    Resource master = app.getAppSchedulingInfo().getNextPendingAsk().getPerAllocationResource();
    return Resources.fitsIn(Resources.add(used, master),
        Resources.multiplyAndRoundUp(base, (float) Fakes.call(leaf, "getMaxAMShare")));
  }
}
