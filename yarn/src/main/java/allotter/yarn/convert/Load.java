package allotter.yarn.convert;

import allotter.yarn.rig.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairSchedulerConfiguration;

/**
 * Loads each queue file into YARN's own scheduler, on 100 nodes of 65,536 MB and 32 vcores. It prints
 * the file, a queue, and its guarantee and maximum in MB, or else the file, "refused" and the cause.
 */
public final class Load {
  private Load() {}

  public static void main(String[] files) {
    Rig.runAndExit(() -> {
      for (String file : files) {
        try {
          load(Path.of(file));
        } catch (RuntimeException refusal) {
          System.out.println(file + "\trefused\t" + refusal.toString().replace('\n', ' '));
        }
      }
      return null;
    });
  }

  private static void load(Path file) throws java.io.IOException {
    var conf = new YarnConfiguration();
    if (Files.readString(file).contains("<allocations>")) {
      conf.set(FairSchedulerConfiguration.ALLOCATION_FILE, file.toString());
      var scheduler = new FairScheduler();
      try (Rig rig = new Rig(scheduler, conf)) {
        addNodes(rig);
        scheduler.getQueueManager().getQueues()
            .forEach(it -> print(file, it.getName(), it.getSteadyFairShare(), it.getMaxShare()));
      }
      return;
    }
    conf.addResource(new org.apache.hadoop.fs.Path(file.toUri()));
    conf.setBoolean(CapacitySchedulerConfiguration.SCHEDULE_ASYNCHRONOUSLY_ENABLE, false);
    var scheduler = new CapacityScheduler();
    try (Rig rig = new Rig(scheduler, conf)) {
      addNodes(rig);
      scheduler.getCapacitySchedulerQueueManager().getQueues().values()
          .forEach(it -> print(file, it.getQueuePath(), it.getEffectiveCapacity(""), it.getEffectiveMaxCapacity("")));
    }
  }

  private static void addNodes(Rig rig) {
    for (int node = 0; node < 100; node++) {
      rig.addNode(Resource.newInstance(65_536, 32));
    }
  }

  private static void print(Path file, String queue, Resource guarantee, Resource max) {
    System.out.println(file + "\t" + queue + "\t" + guarantee.getMemorySize() + "\t" + max.getMemorySize());
  }
}
