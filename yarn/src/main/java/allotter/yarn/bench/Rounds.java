package allotter.yarn.bench;

import allotter.yarn.rig.App;
import allotter.yarn.rig.Rig;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;

/** Times a step on each node in turn. Rates are allocations a second. */
final class Rounds {
  static final int TIMED = 5;

  private Rounds() {}

  /** The timed rounds, after a first that warms the JVM. A step tells how many containers it got. */
  static List<Double> time(Rig rig, int nodes, double warmUp, double seconds, IntUnaryOperator step) {
    List<Double> rates = new ArrayList<>();
    for (int node = 0; rates.size() <= TIMED; ) {
      updateDemand(rig);
      long start = System.nanoTime();
      long granted = 0;
      double length = rates.isEmpty() ? warmUp : seconds / TIMED;
      for (; secondsSince(start) < length; node = (node + 1) % nodes) {
        granted += step.applyAsInt(node);
      }
      rates.add(granted / secondsSince(start));
    }
    return rates.subList(1, rates.size());
  }

  /** The FairScheduler's periodic work, which is left out of the timed rounds. */
  static void updateDemand(Rig rig) {
    if (rig.scheduler() instanceof FairScheduler fair) {
      fair.update();
    }
  }

  /** The FairScheduler passes over an app until it has seen its demand, so here it sees that at once. */
  static void updateDemand(App app) {
    if (app.state() instanceof FSAppAttempt fair) {
      fair.updateDemand();
    }
  }

  static double secondsSince(long start) {
    return (System.nanoTime() - start) / 1e9;
  }
}
