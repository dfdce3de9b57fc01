package allotter.yarn.bench;

import allotter.yarn.scheduler.AllotterCapacityScheduler;
import allotter.yarn.scheduler.AllotterFairScheduler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;

/** The schedulers to measure, each on its fastest settings. */
enum Peer {
  FAIR(FairScheduler::new) {
    @Override
    YarnConfiguration settings(Workload workload, int fanOut) throws IOException {
      if (workload == Workload.CAPACITY) {
        throw new IllegalArgumentException("fair queues have no user limits");
      }
      Path file = Files.createTempFile("fair-scheduler", ".xml");
      file.toFile().deleteOnExit();
      Files.writeString(file, "<allocations><defaultQueueSchedulingPolicy>" + workload.policy
          + "</defaultQueueSchedulingPolicy>" + queues(workload.levels, fanOut) + "</allocations>");
      var conf = new YarnConfiguration();
      conf.set("yarn.scheduler.fair.allocation.file", file.toString());
      conf.setBoolean("yarn.scheduler.fair.assignmultiple", true);
      conf.setBoolean("yarn.scheduler.fair.dynamic.max.assign", false);
      conf.setInt("yarn.scheduler.fair.max.assign", workload.grantsPerHeartbeat);
      return conf;
    }

    private String queues(String levels, int fanOut) {
      var xml = new StringBuilder();
      for (int i = 0; i < fanOut && !levels.isEmpty(); i++) {
        xml.append("<queue name='" + levels.charAt(0) + i + "'><weight>" + Workload.weightOf(i) + "</weight>")
            .append(queues(levels.substring(1), fanOut)).append("</queue>");
      }
      return xml.toString();
    }
  },

  CAPACITY(CapacityScheduler::new) {
    private static final String PREFIX = "yarn.scheduler.capacity.";

    @Override
    YarnConfiguration settings(Workload workload, int fanOut) {
      var conf = new YarnConfiguration();
      conf.set(PREFIX + "resource-calculator", DominantResourceCalculator.class.getName());
      conf.setBoolean(PREFIX + "schedule-asynchronously.enable", false);
      conf.setInt(PREFIX + "maximum-applications", 10_000_000);
      conf.setInt(PREFIX + "maximum-am-resource-percent", 1);
      conf.setInt(PREFIX + "node-locality-delay", -1);
      conf.setInt(PREFIX + "per-node-heartbeat.maximum-offswitch-assignments", 1000);
      conf.setInt(PREFIX + "per-node-heartbeat.maximum-container-assignments", workload.grantsPerHeartbeat);
      addQueues(conf, PREFIX + "root", workload, workload.levels, fanOut);
      return conf;
    }

    private void addQueues(YarnConfiguration conf, String key, Workload workload, String levels, int fanOut) {
      if (levels.isEmpty()) {
        if (workload != Workload.CAPACITY) {
          conf.set(key + ".ordering-policy", "fair");
          conf.setInt(key + ".user-limit-factor", -1);
        }
        return;
      }
      List<String> names = new ArrayList<>();
      for (int i = 0; i < fanOut; i++) {
        names.add(levels.substring(0, 1) + i);
        conf.set(key + "." + names.get(i) + ".capacity", Workload.weightOf(i) + "w");
        addQueues(conf, key + "." + names.get(i), workload, levels.substring(1), fanOut);
      }
      conf.set(key + ".queues", String.join(",", names));
    }
  },

  ALLOTTER(AllotterFairScheduler::new) {
    @Override
    YarnConfiguration settings(Workload workload, int fanOut) throws IOException {
      return FAIR.settings(onlyIfCounted(workload), fanOut);
    }
  },

  ALLOTTER_CAPACITY(AllotterCapacityScheduler::new) {
    @Override
    YarnConfiguration settings(Workload workload, int fanOut) throws IOException {
      return CAPACITY.settings(onlyIfCounted(workload), fanOut);
    }
  };

  final Supplier<AbstractYarnScheduler<?, ?>> scheduler;

  Peer(Supplier<AbstractYarnScheduler<?, ?>> scheduler) {
    this.scheduler = scheduler;
  }

  /** Whether it fills every node that has room, and not only the one that sends a heartbeat. */
  boolean fillsAllNodes() {
    return this == ALLOTTER || this == ALLOTTER_CAPACITY;
  }

  private static Workload onlyIfCounted(Workload workload) {
    if (workload == Workload.TASKS || workload == Workload.SHORT_APPS) {
      throw new IllegalArgumentException("its driver does not expect grants within an app's own call");
    }
    return workload;
  }

  /** For the workload's tree, but with this many children to a parent. */
  abstract YarnConfiguration settings(Workload workload, int fanOut) throws IOException;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
