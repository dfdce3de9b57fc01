package allotter.yarn.scheduler;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Takes the CapacityScheduler's place, with its {@code capacity-scheduler.xml}. */
public final class AllotterCapacityScheduler extends AllotterScheduler {
  public AllotterCapacityScheduler() {
    super(AllotterCapacityScheduler.class, true);
  }

  @Override
  String queueFileName(Configuration conf) {
    return YarnConfiguration.CS_CONFIGURATION_FILE;
  }
}
