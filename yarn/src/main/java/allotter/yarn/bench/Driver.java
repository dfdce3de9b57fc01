package allotter.yarn.bench;

import allotter.yarn.rig.App;
import allotter.yarn.rig.Node;
import allotter.yarn.rig.Rig;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.util.resource.Resources;

/** Plays the nodes and the apps of a workload, and times the scheduler. Rates are allocations a second. */
final class Driver {
  private static final Resource NODE = Resource.newInstance(131_072, 128);
  private static final List<Resource> SHAPES = List.of(Resource.newInstance(1024, 1),
      Resource.newInstance(2048, 4), Resource.newInstance(4096, 2), Resource.newInstance(8192, 2));
  private static final int BACKLOG = 64;
  private static final int FINISH_PER_STEP = 8;
  private static final int FILL_ASKS_PER_APP = 5_000;
  private static final int TIMED_ROUNDS = 5;

  private final Rig rig;
  private final List<Node> nodes = new ArrayList<>();
  /** By node, oldest first. */
  private final List<Queue<ContainerId>> running = new ArrayList<>();
  private final List<App> apps = new ArrayList<>();

  Driver(Rig rig) {
    this.rig = rig;
  }

  void addNodes(int count) {
    for (int i = 0; i < count; i++) {
      nodes.add(rig.addNode(NODE));
      running.add(new ArrayDeque<>());
    }
  }

  void addApps(Workload workload) {
    for (int app = 0; app < workload.apps; app++) {
      apps.add(rig.addApp(workload.queueOf(app), "user", 0, null));
    }
  }

  /** The timed rounds, after each node is filled to {@code fullness} and a first round has warmed the JVM. */
  List<Double> churn(double warmUp, double seconds, double fullness) {
    for (int app = 0; app < apps.size(); app++) {
      topUp(app);
    }
    Resource level = Resources.multiply(NODE, fullness);
    for (int node = 0; node < nodes.size(); node++) {
      if (node % 200 == 0) {
        updateDemand();
      }
      boolean hasGranted = true;
      while (hasGranted && Resources.fitsIn(nodes.get(node).state().getAllocatedResource(), level)) {
        hasGranted = refill(node) > 0;
      }
    }
    // Allotter has filled every node at the first heartbeat. Those grants must not count as timed ones.
    for (int app = 0; app < apps.size(); app++) {
      topUp(app);
    }
    List<Double> rates = new ArrayList<>();
    for (int node = 0; rates.size() <= TIMED_ROUNDS; ) {
      updateDemand();
      long start = System.nanoTime();
      long granted = 0;
      double length = rates.isEmpty() ? warmUp : seconds / TIMED_ROUNDS;
      for (; secondsSince(start) < length; node = (node + 1) % nodes.size()) {
        for (int i = 0; i < FINISH_PER_STEP && !running.get(node).isEmpty(); i++) {
          nodes.get(node).finish(running.get(node).remove());
        }
        granted += refill(node);
      }
      rates.add(granted / secondsSince(start));
    }
    return rates.subList(1, rates.size());
  }

  /** Fills again and again, and empties the cluster untimed. */
  List<Double> fill(double warmUp, double seconds) {
    fillFor(warmUp);
    return fillFor(seconds);
  }

  private List<Double> fillFor(double seconds) {
    int wanted = apps.size() * FILL_ASKS_PER_APP;
    if (wanted > nodes.size() * NODE.getVirtualCores()) {
      throw new IllegalArgumentException(nodes.size() + " nodes cannot hold " + wanted + " containers");
    }
    List<Double> rates = new ArrayList<>();
    for (long begun = System.nanoTime(); secondsSince(begun) < seconds || rates.size() < TIMED_ROUNDS; ) {
      long start = System.nanoTime();
      List<Container> granted = new ArrayList<>();
      apps.forEach(app -> granted.addAll(app.ask(SHAPES.get(0), FILL_ASKS_PER_APP)));
      updateDemand();
      QueueMetrics root = rig.scheduler().getRootQueueMetrics();
      for (int node = 0; root.getAllocatedContainers() < wanted; node = (node + 1) % nodes.size()) {
        nodes.get(node).heartbeat();
      }
      apps.forEach(app -> granted.addAll(app.collect()));
      rates.add(granted.size() / secondsSince(start));

      granted.forEach(container -> nodes.get(Node.indexOf(container)).finish(container.getId()));
      granted.stream().map(Node::indexOf).distinct().forEach(node -> nodes.get(node).heartbeat());
    }
    return rates;
  }

  /** One heartbeat, and how many it granted. Each app that got something collects it and asks again. */
  private int refill(int node) {
    nodes.get(node).heartbeat();
    int granted = 0;
    for (RMContainer held : nodes.get(node).state().getCopiedListOfRunningContainers()) {
      if (held.getState() == RMContainerState.ALLOCATED) {
        granted += topUp(App.indexOf(held));
      }
    }
    return granted;
  }

  /** Tells how many containers the app collected. */
  private int topUp(int app) {
    List<Container> granted = apps.get(app).ask(SHAPES.get(app % SHAPES.size()), BACKLOG);
    granted.forEach(container -> running.get(Node.indexOf(container)).add(container.getId()));
    return granted.size();
  }

  /** The FairScheduler's periodic work, which churn leaves out of its timed rounds. */
  private void updateDemand() {
    if (rig.scheduler() instanceof FairScheduler fair) {
      fair.update();
    }
  }

  private static double secondsSince(long start) {
    return (System.nanoTime() - start) / 1e9;
  }
}
