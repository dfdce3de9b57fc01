package allotter.yarn.scheduler;

import org.apache.hadoop.conf.Configuration;

/** Takes the FairScheduler's place, with its {@code fair-scheduler.xml}. */
public final class AllotterFairScheduler extends AllotterScheduler {
  public AllotterFairScheduler() {
    super(AllotterFairScheduler.class, false);
  }

  @Override
  String queueFileName(Configuration conf) {
    return conf.getTrimmed("yarn.scheduler.fair.allocation.file", "fair-scheduler.xml");
  }
}
