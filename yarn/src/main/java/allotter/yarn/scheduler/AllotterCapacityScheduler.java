package allotter.yarn.scheduler;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.MutableConfScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.MutableConfigurationProvider;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.Queue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.conf.MutableCSConfigurationProvider;

/** Takes the CapacityScheduler's place, with its {@code capacity-scheduler.xml}. */
public final class AllotterCapacityScheduler extends AllotterScheduler implements MutableConfScheduler {
  /** The store behind {@code /ws/v1/cluster/scheduler-conf}, or null if the queues are in a file. */
  private MutableCSConfigurationProvider store;

  public AllotterCapacityScheduler() {
    super(AllotterCapacityScheduler.class, true);
  }

  @Override
  String queueFileName(Configuration conf) {
    return YarnConfiguration.CS_CONFIGURATION_FILE;
  }

  @Override
  public void serviceInit(Configuration conf) throws Exception {
    String kind = conf.get(YarnConfiguration.SCHEDULER_CONFIGURATION_STORE_CLASS, YarnConfiguration.FILE_CONFIGURATION_STORE);
    if (!kind.equals(YarnConfiguration.FILE_CONFIGURATION_STORE)) {
      store = new MutableCSConfigurationProvider(rmContext);
      store.init(conf);
    }
    super.serviceInit(conf);
  }

  @Override
  public void serviceStop() throws Exception {
    try {
      super.serviceStop();
    } finally {
      if (store != null) {
        store.close();
      }
    }
  }

  @Override
  Configuration storedQueues(boolean mayHaveChanged) throws IOException {
    if (store == null) {
      return null;
    }
    try {
      if (mayHaveChanged) {
        store.reloadConfigurationFromStore();
      }
    } catch (Exception error) {
      throw new IOException(Settings.STORE + " cannot be read: " + error.getMessage(), error);
    }
    return store.getConfiguration();
  }

  @Override
  public Configuration getConfiguration() {
    return settings.capacity().conf;
  }

  @Override
  public Queue getQueue(String name) {
    return queues.find(name);
  }

  @Override
  public boolean isConfigurationMutable() {
    return store != null;
  }

  @Override
  public MutableConfigurationProvider getMutableConfProvider() {
    return store;
  }
}
