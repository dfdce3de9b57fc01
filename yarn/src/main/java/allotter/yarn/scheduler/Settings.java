package allotter.yarn.scheduler;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.FileSystemBasedConfigurationProvider;
import org.apache.hadoop.yarn.LocalConfigurationProvider;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairSchedulerConfiguration;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * One reading of the configuration. Hadoop resolves every property, and the engine reads a fair file.
 *
 * @param capacity null for fair queues
 * @param file null if there is none
 * @param largest the cluster's largest container
 * @param increment what sizes are rounded to
 */
record Settings(List<EngineProperties.Property> properties, CapacityRules capacity, QueueFile file,
    Resource largest, Resource increment) {
  /** What messages call the store of {@code yarn.scheduler.configuration.store.class}. */
  static final String STORE = "scheduler-conf";

  /**
   * A refresh reads {@code yarn-site.xml} and {@code resource-types.xml} again, so {@code refreshed},
   * unless it is null, replaces only what came from those. {@code stored}, unless it is null, takes the
   * place of the capacity file.
   */
  static Settings read(AllotterScheduler scheduler, Configuration refreshed, Configuration stored, Settings previous)
      throws IOException {
    Configuration running = scheduler.getConfig();
    var conf = new Configuration(refreshed == null ? running : refreshed);
    conf.setClassLoader(running.getClassLoader());
    try {
      QueueFile file = scheduler.isCapacity && stored == null ? addCapacityFile(conf, running) : null;
      if (stored != null) {
        stored.forEach(it -> conf.set(it.getKey(), it.getValue(), STORE));
      }
      if (refreshed == null) {
        conf.addResource(YarnConfiguration.RESOURCE_TYPES_CONFIGURATION_FILE);
      } else {
        fillIn(conf, running);
      }
      refuseNewTypes(conf);
      conf.set(YarnConfiguration.RM_SCHEDULER, scheduler.getName());
      List<EngineProperties.Property> properties = EngineProperties.of(conf, scheduler.isCapacity);
      String name = scheduler.queueFileName(conf);
      file = scheduler.isCapacity ? file : QueueFile.find(name, conf);
      // Without its file a cluster would have no queues, and would be open to all.
      if (file == null && stored == null && previous != null && previous.file != null) {
        throw new IOException(name + " is no longer on the class path");
      }
      Resource largest = ResourceUtils.fetchMaximumAllocationFromConfig(conf);
      if (!scheduler.isCapacity) {
        return new Settings(properties, null, file, largest, new FairSchedulerConfiguration(conf).getIncrementAllocation());
      }
      if (properties.stream().noneMatch(it -> it.key().startsWith(CapacitySchedulerConfiguration.PREFIX + "root."))) {
        throw new IOException(stored != null ? STORE + " has no queues" : name
            + (file == null ? " is not on the class path" : " has no queues"));
      }
      return new Settings(properties, new CapacityRules(conf, running), file, largest, scheduler.getMinimumResourceCapability());
    } catch (RuntimeException error) {
      // This is how Hadoop reports a file that it cannot parse.
      throw new IOException(error.getMessage(), error);
    }
  }

  /** With the fair file as it is now. */
  Settings withFileReadAgain() throws IOException {
    return new Settings(properties, capacity, file.readAgain(), largest, increment);
  }

  /** The file that the engine reads, or null. */
  QueueFile allocations() {
    return capacity == null ? file : null;
  }

  static String sourceOf(String key, Configuration conf) {
    String[] sources = conf.getPropertySources(key);
    return sources == null || sources.length == 0 ? "" : sources[sources.length - 1];
  }

  /** Each of Hadoop's records has a fixed slot for each type, and fails once there are more. */
  private static void refuseNewTypes(Configuration conf) throws IOException {
    for (String type : conf.getTrimmedStrings(YarnConfiguration.RESOURCE_TYPES)) {
      if (!ResourceUtils.getResourceTypes().containsKey(type)) {
        throw new IOException(YarnConfiguration.RESOURCE_TYPES + ": Hadoop takes the new type " + type + " only as it starts");
      }
    }
  }

  private static QueueFile addCapacityFile(Configuration conf, Configuration running) throws IOException {
    Class<?> provider = running.getClass(YarnConfiguration.RM_CONFIGURATION_PROVIDER_CLASS, LocalConfigurationProvider.class);
    String folder = running.get(YarnConfiguration.FS_BASED_RM_CONF_STORE, YarnConfiguration.DEFAULT_FS_BASED_RM_CONF_STORE);
    String name = YarnConfiguration.CS_CONFIGURATION_FILE;
    if (provider == FileSystemBasedConfigurationProvider.class) {
      var path = new Path(folder, name);
      FileSystem system = path.getFileSystem(running);
      // As the CapacityScheduler does, it goes by the class path while the store has no such file.
      name = system.exists(path) ? system.makeQualified(path).toString() : name;
    } else if (provider != LocalConfigurationProvider.class) {
      throw new IOException("Allotter does not support " + YarnConfiguration.RM_CONFIGURATION_PROVIDER_CLASS + " = "
          + provider.getName());
    }
    QueueFile file = QueueFile.find(name, conf);
    if (file != null) {
      try {
        conf.addResource(new ByteArrayInputStream(file.bytes()), file.name());
        conf.size();
      } catch (RuntimeException error) {
        throw new IOException(file.name() + ": " + error.getMessage(), error);
      }
    }
    return file;
  }

  private static void fillIn(Configuration conf, Configuration running) {
    Set<String> finals = running.getFinalParameters();
    for (Map.Entry<String, String> entry : running) {
      String source = sourceOf(entry.getKey(), running);
      boolean isReadAgain = source.endsWith(YarnConfiguration.YARN_SITE_CONFIGURATION_FILE)
          || source.endsWith(YarnConfiguration.RESOURCE_TYPES_CONFIGURATION_FILE);
      if (!isReadAgain && (conf.getRaw(entry.getKey()) == null || finals.contains(entry.getKey()))) {
        conf.set(entry.getKey(), entry.getValue(), source);
      }
    }
  }
}
