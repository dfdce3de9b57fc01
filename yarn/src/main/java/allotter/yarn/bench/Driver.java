package allotter.yarn.bench;

import allotter.yarn.rig.App;
import allotter.yarn.rig.Node;
import allotter.yarn.rig.Rig;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Queue;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.util.resource.Resources;

/** Plays the nodes and the apps of a workload, and times the scheduler. Rates are allocations a second. */
final class Driver {
  private static final int BACKLOG = 64;
  private static final int FINISH_PER_STEP = 8;
  private static final int FILL_ASKS_PER_APP = 5_000;
  private static final int OPEN_TASKS = 8;

  private final Rig rig;
  private final List<Node> nodes;
  private final boolean asksByTask;
  /** By node, oldest first. */
  private final List<Queue<ContainerId>> running = new ArrayList<>();
  private final List<App> apps = new ArrayList<>();

  Driver(Rig rig, List<Node> nodes, Workload workload) {
    this.rig = rig;
    this.nodes = nodes;
    asksByTask = workload == Workload.TASKS;
    nodes.forEach(node -> running.add(new ArrayDeque<>()));
    for (int app = 0; app < workload.apps; app++) {
      apps.add(rig.addApp(workload.queueOf(app), workload.userOf(app), 0, null));
    }
  }

  /** The timed rounds, after each node is filled to {@code fullness} and a first round has warmed the JVM. */
  List<Double> churn(double warmUp, double seconds, double fullness) {
    for (int app = 0; app < apps.size(); app++) {
      topUp(app, OPEN_TASKS);
    }
    Resource level = Resources.multiply(Workload.NODE, fullness);
    for (int node = 0; node < nodes.size(); node++) {
      if (node % 200 == 0) {
        Rounds.updateDemand(rig);
      }
      boolean hasGranted = true;
      while (hasGranted && Resources.fitsIn(nodes.get(node).state().getAllocatedResource(), level)) {
        hasGranted = refill(node) > 0;
      }
    }
    // Allotter has filled every node at the first heartbeat. Those grants must not count as timed ones.
    for (int app = 0; app < apps.size(); app++) {
      topUp(app, 0);
    }
    rig.takeGrantees();
    return Rounds.time(rig, nodes.size(), warmUp, seconds, node -> {
      for (int i = 0; i < FINISH_PER_STEP && !running.get(node).isEmpty(); i++) {
        nodes.get(node).finish(running.get(node).remove());
      }
      return refill(node);
    });
  }

  /** Fills again and again, and empties the cluster untimed. */
  List<Double> fill(double warmUp, double seconds) {
    fillFor(warmUp);
    return fillFor(seconds);
  }

  private List<Double> fillFor(double seconds) {
    int wanted = apps.size() * FILL_ASKS_PER_APP;
    if (wanted > nodes.size() * Workload.NODE.getVirtualCores()) {
      throw new IllegalArgumentException(nodes.size() + " nodes cannot hold " + wanted + " containers");
    }
    List<Double> rates = new ArrayList<>();
    for (long begun = System.nanoTime(); Rounds.secondsSince(begun) < seconds || rates.size() < Rounds.TIMED; ) {
      long start = System.nanoTime();
      List<Container> granted = new ArrayList<>();
      apps.forEach(app -> granted.addAll(app.ask(Workload.sizeOf(0), FILL_ASKS_PER_APP)));
      Rounds.updateDemand(rig);
      QueueMetrics root = rig.scheduler().getRootQueueMetrics();
      for (int node = 0; root.getAllocatedContainers() < wanted; node = (node + 1) % nodes.size()) {
        nodes.get(node).heartbeat();
      }
      apps.forEach(app -> granted.addAll(app.collect()));
      rates.add(granted.size() / Rounds.secondsSince(start));
      rig.takeGrantees();

      granted.forEach(container -> nodes.get(Node.indexOf(container)).finish(container.getId()));
      granted.stream().map(Node::indexOf).distinct().forEach(node -> nodes.get(node).heartbeat());
    }
    return rates;
  }

  /** One heartbeat, and how many it granted. Each app that got something collects it and asks again. */
  private int refill(int node) {
    nodes.get(node).heartbeat();
    int granted = 0;
    List<Integer> grantees = rig.takeGrantees();
    for (int app : new LinkedHashSet<>(grantees)) {
      granted += topUp(app, asksByTask ? Collections.frequency(grantees, app) : 0);
    }
    return granted;
  }

  /** Tells how many containers the app collected. If it asks by task, it opens so many {@code tasks}. */
  private int topUp(int app, long tasks) {
    Resource size = Workload.sizeOf(app);
    List<Container> granted = asksByTask ? apps.get(app).askByTask(size, tasks) : apps.get(app).ask(size, BACKLOG);
    granted.forEach(container -> running.get(Node.indexOf(container)).add(container.getId()));
    return granted.size();
  }
}
