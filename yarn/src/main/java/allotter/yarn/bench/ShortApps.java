package allotter.yarn.bench;

import allotter.yarn.rig.App;
import allotter.yarn.rig.Node;
import allotter.yarn.rig.Rig;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.Resource;

/** Plays apps of a master and three workers. In each step the two oldest that have all four are replaced. */
final class ShortApps {
  private static final Resource MASTER = Resource.newInstance(1024, 1);
  private static final int WORKERS = 3;
  private static final int APPS_PER_STEP = 2;

  /** {@code number} is that of the workload's app that it stands for. */
  private record Job(App app, int number, List<Container> held) {}

  private final Rig rig;
  private final List<Node> nodes;
  private final Workload workload;
  /** By their position in the order of submission. */
  private final Map<Integer, Job> waiting = new HashMap<>();
  private final Queue<Job> whole = new ArrayDeque<>();
  private int submitted;

  ShortApps(Rig rig, List<Node> nodes, Workload workload) {
    this.rig = rig;
    this.nodes = nodes;
    this.workload = workload;
  }

  List<Double> run(double warmUp, double seconds) {
    for (int number = 0; number < workload.apps; number++) {
      submit(number);
    }
    Rounds.updateDemand(rig);
    for (int node = 0; node < nodes.size() && !waiting.isEmpty(); node++) {
      heartbeat(node);
    }
    return Rounds.time(rig, nodes.size(), warmUp, seconds, node -> {
      for (int i = 0; i < APPS_PER_STEP && !whole.isEmpty(); i++) {
        Job job = whole.remove();
        job.app.finish();
        job.app.forget();
        submit(job.number);
      }
      return heartbeat(node);
    });
  }

  private void submit(int number) {
    App app = rig.addApp(workload.queueOf(number), workload.userOf(number), 0, MASTER);
    waiting.put(submitted++, new Job(app, number, new ArrayList<>()));
    app.askForMaster();
    Rounds.updateDemand(app);
  }

  /** Tells how many containers were collected after it. */
  private int heartbeat(int node) {
    nodes.get(node).heartbeat();
    int granted = 0;
    for (int app : new LinkedHashSet<>(rig.takeGrantees())) {
      granted += collect(app);
    }
    return granted;
  }

  private int collect(int position) {
    Job job = waiting.get(position);
    int before = job.held.size();
    job.held.addAll(job.app.collect());
    if (before == 0 && job.app.hasStarted()) {
      job.held.addAll(job.app.ask(Workload.sizeOf(job.number), WORKERS));
      Rounds.updateDemand(job.app);
    }
    if (job.held.size() > WORKERS) {
      whole.add(waiting.remove(position));
    }
    return job.held.size() - before;
  }
}
