package allotter.yarn.bench;

import java.util.List;
import java.util.Locale;
import org.apache.hadoop.yarn.api.records.Resource;

/** The workloads of {@code allotter bench} that YARN can set up in minutes. */
enum Workload {
  CHURN(10_000, 10_000, "abc", 10, "drf", 8),
  FILL(5_000, 2, "a", 2, "drf", 128),
  ONE_LEAF(200, 10_000, "a", 1, "fair", 8),
  CAPACITY(10_000, 10_000, "abc", 10, "drf", 8),
  TASKS(10_000, 10_000, "abc", 10, "drf", 8),
  SHORT_APPS(10_000, 10_000, "abc", 10, "drf", 8);

  static final Resource NODE = Resource.newInstance(131_072, 128);
  private static final List<Resource> SHAPES = List.of(Resource.newInstance(1024, 1),
      Resource.newInstance(2048, 4), Resource.newInstance(4096, 2), Resource.newInstance(8192, 2));

  final int nodes;
  final int apps;
  /** A letter for each level of queues. The i-th child is named by the letter and i. */
  final String levels;
  final int fanOut;
  final String policy;
  final int grantsPerHeartbeat;

  Workload(int nodes, int apps, String levels, int fanOut, String policy, int grantsPerHeartbeat) {
    this.nodes = nodes;
    this.apps = apps;
    this.levels = levels;
    this.fanOut = fanOut;
    this.policy = policy;
    this.grantsPerHeartbeat = grantsPerHeartbeat;
  }

  static int weightOf(int child) {
    return 1 + child % 3;
  }

  static Resource sizeOf(int app) {
    return SHAPES.get(app % SHAPES.size());
  }

  String userOf(int app) {
    return this == CAPACITY ? "user" + app % 1000 : "user";
  }

  /** The leaves take equal runs of apps. */
  String queueOf(int app) {
    var path = new StringBuilder("root");
    int beneath = apps;
    for (char level : levels.toCharArray()) {
      beneath /= fanOut;
      path.append('.').append(level).append(app / beneath % fanOut);
    }
    return path.toString();
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
