package allotter.yarn.oracle;

import allotter.yarn.rig.App;
import allotter.yarn.rig.Fakes;
import allotter.yarn.rig.Node;
import allotter.yarn.rig.Rig;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSSchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairSchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.Schedulable;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.policies.DominantResourceFairnessPolicy;
import org.apache.hadoop.yarn.util.Clock;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;
import org.apache.hadoop.yarn.util.resource.Resources;

/** The FairScheduler, with the work of its update thread done on our clock. */
final class FairSide implements Side {
  private final FairScheduler scheduler = new FairScheduler();
  private final Set<Concession> concessions;
  private final Rig rig;
  private final FairPreemption preemption;
  private final MasterFloors floors = new MasterFloors(scheduler);

  FairSide(Path folder, YarnConfiguration conf, Clock clock, Set<Concession> concessions) {
    this.concessions = concessions;
    if (concessions.contains(Concession.RESERVATIONS)) {
      conf.setFloat(FairSchedulerConfiguration.RESERVABLE_NODES, 0);
      // That does not cap the reservations on an ask's own hosts.
      conf.setInt(FairSchedulerConfiguration.RM_SCHEDULER_RESERVATION_THRESHOLD_INCREMENT_MULTIPLE, 1000);
    }
    if (concessions.contains(Concession.LOCALITY_DELAYS)) {
      conf.setFloat(FairSchedulerConfiguration.LOCALITY_THRESHOLD_NODE, -1);
      conf.setFloat(FairSchedulerConfiguration.LOCALITY_THRESHOLD_RACK, -1);
    }
    conf.set(FairSchedulerConfiguration.ALLOCATION_FILE, folder.resolve("fair-scheduler.xml").toString());
    scheduler.setClock(clock);
    rig = new Rig(scheduler, conf);
    preemption = new FairPreemption(this, scheduler, concessions);
    // YARN looks for victims in the order of a hash table. The engine's is the order of joining.
    Fakes.write(scheduler.getNodeTracker(), "nodes", new LinkedHashMap<>());
    putZeroWeightsLast();
  }

  private void putZeroWeightsLast() {
    if (concessions.contains(Concession.ZERO_WEIGHTS)) {
      scheduler.getQueueManager().getQueues().stream()
          .filter(queue -> queue.getPolicy() instanceof DominantResourceFairnessPolicy)
          .forEach(queue -> Fakes.write(queue, "policy", new ZeroWeightsLast()));
    }
  }

  @Override
  public Rig rig() {
    return rig;
  }

  @Override
  public Preemption preemption() {
    return preemption;
  }

  @Override
  public void update() {
    // Not the scheduler's own update, which would also judge starvation halfway through a wave.
    FSQueue root = scheduler.getQueueManager().getRootQueue();
    if (concessions.contains(Concession.EXACT_FRACTIONS)) {
      scheduler.getQueueManager().getLeafQueues().forEach(FairSide::roundFractionDown);
    }
    root.updateDemand();
    root.update(scheduler.getClusterResource());
    Fakes.call(scheduler, "updateRootQueueMetrics");
  }

  private static void roundFractionDown(FSLeafQueue leaf) {
    float fraction = (float) Fakes.call(leaf, "getMaxAMShare");
    // The scenarios write whole percentages.
    if (fraction > Math.round(fraction * 100) / 100.0) {
      Fakes.write(leaf, "maxAMShare", Math.nextDown(fraction));
    }
  }

  @Override
  public void change(Runnable change, Question.Job arriving) {
    change.run();
  }

  @Override
  public void reload(Path folder) throws IOException {
    Fakes.write(Fakes.read(scheduler, "allocsLoader"), "allocFile",
        new org.apache.hadoop.fs.Path(folder.resolve("fair-scheduler.xml").toUri()));
    scheduler.reinitialize(scheduler.getConfig(), rig.context());
    if (concessions.contains(Concession.STALE_SETTINGS)) {
      for (FSQueue queue : scheduler.getQueueManager().getQueues()) {
        queue.setFairShare(Resources.createResource(0, 0));
        Fakes.call(queue, "setSteadyFairShare", Resources.createResource(0, 0));
      }
      scheduler.getSchedulerApplications().values()
          .forEach(app -> app.getCurrentAppAttempt().setFairShare(Resources.createResource(0, 0)));
      FSQueue root = scheduler.getQueueManager().getRootQueue();
      Fakes.call(root, "setSteadyFairShare", scheduler.getClusterResource());
      Fakes.call(root, "recomputeSteadyShares");
    }
    putZeroWeightsLast();
  }

  @Override
  public void finish(App app) {
    app.finish();
    scheduler.getQueueManager().removeEmptyDynamicQueues();
    Fakes.call(scheduler.getQueueManager().getRootQueue(), "recomputeSteadyShares");
  }

  @Override
  public void heartbeat(Node node) {
    liftToFloors();
    if (concessions.contains(Concession.FREED_ROOM)) {
      // With nothing else kept for it, an app stops once it has the memory that was freed for it.
      var kept = (Map<?, ?>) Fakes.read(node.state(), "resourcesPreemptedForApp");
      kept.values().forEach(room -> keepOnlyMemory((Resource) room));
      keepOnlyMemory((Resource) Fakes.read(node.state(), "totalResourcesPreempted"));
    }
    node.heartbeat();
  }

  private static void keepOnlyMemory(Resource room) {
    IntStream.range(1, room.getResources().length).forEach(type -> room.setResourceValue(type, 0));
  }

  void liftToFloors() {
    if (concessions.contains(Concession.MASTER_FLOORS)) {
      floors.lift();
    }
  }

  @Override
  public void offer(Node node, SchedulerApplicationAttempt app) {
    liftToFloors();
    ((FSAppAttempt) app).assignContainer((FSSchedulerNode) node.state());
  }

  @Override
  public boolean isActive(SchedulerApplicationAttempt app) {
    var attempt = (FSAppAttempt) app;
    return (boolean) Fakes.call(attempt.getQueue(), "isRunnableApp", attempt);
  }

  @Override
  public Map<String, Map<String, Long>> figures() {
    floors.restore();
    Map<String, Map<String, Long>> all = new TreeMap<>();
    for (FSQueue queue : scheduler.getQueueManager().getQueues()) {
      Map<String, Long> figures = new TreeMap<>();
      Observation.put(figures, "share", queue.getFairShare());
      Observation.put(figures, "guarantee", queue.getSteadyFairShare());
      Observation.put(figures, "max", queue.getMaxShare());
      Observation.putCount(figures, "max_running_apps", queue.getMaxRunningApps());
      if (queue instanceof FSLeafQueue && (float) Fakes.call(queue, "getMaxAMShare") >= 0) {
        Observation.put(figures, "am_limit", (Resource) Fakes.call(queue, "computeMaxAMResource"));
      }
      all.put(queue.getName(), figures);
    }
    return all;
  }

  @Override
  public void close() {
    preemption.stop();
    rig.close();
  }

  private final class ZeroWeightsLast extends DominantResourceFairnessPolicy {
    @Override
    public Comparator<Schedulable> getComparator() {
      return Comparator.<Schedulable>comparingDouble(it -> it.getWeight() > 0 || isUnderMinimum(it)
          ? -1 : share(it, dominant(it)))
          .thenComparing(super.getComparator());
    }

    private boolean isUnderMinimum(Schedulable queue) {
      int type = dominant(queue);
      return queue.getResourceUsage().getResourceInformation(type).getValue() < queue.getMinShare().getResourceInformation(type)
          .getValue();
    }

    private int dominant(Schedulable queue) {
      return IntStream.range(0, ResourceUtils.getNumberOfKnownResourceTypes())
          .reduce(0, (a, b) -> share(queue, b) > share(queue, a) ? b : a);
    }

    private double share(Schedulable queue, int type) {
      return (double) queue.getResourceUsage().getResourceInformation(type).getValue()
          / Math.max(1, scheduler.getClusterResource().getResourceInformation(type).getValue());
    }
  }
}
