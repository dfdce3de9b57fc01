package allotter.yarn.bench;

import allotter.yarn.rig.Node;
import allotter.yarn.rig.Rig;
import com.google.gson.Gson;
import java.io.IOException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.resource.Resources;

/** Measures one of YARN's schedulers on one workload, and prints one JSON object. */
public final class Bench {
  private static final String USAGE =
      "usage: bench.Bench fair|capacity|allotter|allotter-capacity churn|fill|one-leaf|capacity|tasks|short-apps"
          + " [seconds=10] [warm-up=10] [nodes=N] [fullness=0.6] [YARN_KEY=VALUE...]";

  private static final double OVERSHOOT = 0.07;

  private Bench() {}

  public static void main(String[] arguments) {
    Peer peer = named(Peer.values(), arguments, 0);
    Workload workload = named(Workload.values(), arguments, 1);
    Map<String, String> options = new LinkedHashMap<>();
    for (String argument : Arrays.copyOfRange(arguments, 2, arguments.length)) {
      String[] pair = argument.split("=", 2);
      if (pair.length != 2) {
        refuse();
      }
      options.put(pair[0], pair[1]);
    }
    Rig.runAndExit(() -> {
      System.out.println(new Gson().toJson(measure(peer, workload, options)));
      return null;
    });
  }

  private static Map<String, Object> measure(Peer peer, Workload workload, Map<String, String> options)
      throws IOException {
    // Both schedulers visit every queue for each node that joins, so the tree grows afterwards.
    YarnConfiguration conf = peer.settings(workload, 1);
    options.forEach(conf::set);
    double seconds = conf.getDouble("seconds", 10);
    double warmUp = conf.getDouble("warm-up", 10);
    double fullness = conf.getDouble("fullness", 0.6);
    int nodes = conf.getInt("nodes", workload.nodes);
    var rig = new Rig(peer.scheduler.get(), conf);
    // So that both sides hold as many containers. A stock scheduler is given that part of each node, and its last
    // heartbeat passes it by about half of its grants.
    Resource size = peer.fillsAllNodes() && workload != Workload.FILL
        ? Resources.multiplyAndRoundUp(Workload.NODE, Math.min(fullness + OVERSHOOT, 1)) : Workload.NODE;
    List<Node> cluster = Stream.generate(() -> rig.addNode(size)).limit(nodes).toList();
    conf = peer.settings(workload, workload.fanOut);
    options.forEach(conf::set);
    rig.scheduler().reinitialize(conf, rig.context());

    List<Double> timed = switch (workload) {
      case FILL -> new Driver(rig, cluster, workload).fill(warmUp, seconds);
      case SHORT_APPS -> new ShortApps(rig, cluster, workload).run(warmUp, seconds);
      default -> new Driver(rig, cluster, workload).churn(warmUp, seconds, fullness);
    };
    List<Double> rates = timed.stream().sorted().toList();
    Map<String, Object> report = new LinkedHashMap<>();
    report.put("format_version", 1);
    report.put("scheduler", peer.toString());
    report.put("workload", workload.toString());
    report.put("nodes", nodes);
    report.put("allocations_per_second", (rates.get((rates.size() - 1) / 2) + rates.get(rates.size() / 2)) / 2);
    // In their order, which shows whether the JVM was still warming up.
    report.put("rounds", timed.stream().map(Math::round).toList());
    report.put("live_containers", rig.scheduler().getRootQueueMetrics().getAllocatedContainers());
    return report;
  }

  private static <T> T named(T[] choices, String[] arguments, int at) {
    for (T choice : choices) {
      if (at < arguments.length && choice.toString().equals(arguments[at])) {
        return choice;
      }
    }
    return refuse();
  }

  private static <T> T refuse() {
    System.err.println(USAGE);
    System.exit(2);
    return null;
  }
}
