package allotter.yarn.scheduler;

import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.ha.HAServiceProtocol.HAServiceState;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Puts settings in force, whole or not at all. Files are read before the scheduler's lock is taken, since theirs
 * may be a slow file system.
 */
final class Reloads {
  private static final Logger LOG = LoggerFactory.getLogger(Reloads.class);
  /** A ResourceManager makes a new scheduler each time that it turns to standby. */
  private static final Map<ResourceManager, Settings> LAST_IN_FORCE = Collections.synchronizedMap(new WeakHashMap<>());

  private final AllotterScheduler scheduler;
  private final RMContext context;
  private volatile QueueFileWatch watch;

  Reloads(AllotterScheduler scheduler, RMContext context) {
    this.scheduler = scheduler;
    this.context = context;
  }

  void start() throws IOException, YarnException {
    Settings last = LAST_IN_FORCE.get(context.getResourceManager());
    try {
      startOn(Settings.read(scheduler, null, scheduler.storedQueues(false), last));
    } catch (IOException | YarnException refusal) {
      if (last == null) {
        throw refusal;
      }
      logRefusal(refusal);
      startOn(last);
    }
  }

  /** For {@code yarn rmadmin -refreshQueues}, and for a standby that is about to become active. */
  synchronized void refresh(Configuration refreshed) throws IOException {
    boolean isStandby = context.isHAEnabled() && context.getHAServiceState() == HAServiceState.STANDBY;
    try {
      Settings settings = Settings.read(scheduler, refreshed, scheduler.storedQueues(isStandby), scheduler.settings);
      putInForce(settings, isStandby);
      // Never from the queue file.
      if (refreshed.get(YarnConfiguration.MAX_CLUSTER_LEVEL_APPLICATION_PRIORITY) != null) {
        scheduler.setClusterMaxPriority(refreshed);
      }
    } catch (IOException | YarnException refusal) {
      if (!isStandby) {
        throw new IOException(refusal.getMessage(), refusal);
      }
      // A cluster on its old queues is better than one with no ResourceManager.
      logRefusal(refusal);
    }
  }

  synchronized void reloadIfEdited() {
    try {
      if (watch.takeChange()) {
        putInForce(scheduler.settings.withFileReadAgain(), false);
      }
    } catch (IOException | YarnException refusal) {
      logRefusal(refusal);
    }
  }

  /** A standby has no apps and no nodes yet, so it can start anew. */
  private void putInForce(Settings settings, boolean isStandby) throws IOException, YarnException {
    scheduler.lock().lock();
    try {
      if (isStandby) {
        startOn(settings);
      } else {
        reload(settings);
      }
    } finally {
      scheduler.lock().unlock();
    }
  }

  private void startOn(Settings settings) throws IOException, YarnException {
    scheduler.use(new Engine(settings, scheduler.containers));
    follow(settings);
  }

  private void reload(Settings settings) throws IOException, YarnException {
    scheduler.engine.reload(settings);
    scheduler.engine.pass();
    follow(settings);
  }

  private void follow(Settings settings) throws IOException {
    watch = new QueueFileWatch(settings.allocations());
    scheduler.follow(settings);
    if (context.getResourceManager() != null) {
      LAST_IN_FORCE.put(context.getResourceManager(), settings);
    }
  }

  private static void logRefusal(Exception refusal) {
    LOG.error("The queues stay as they were: {}", refusal.getMessage());
  }
}
