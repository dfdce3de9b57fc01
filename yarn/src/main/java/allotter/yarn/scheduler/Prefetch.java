package allotter.yarn.scheduler;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.UpdatedContainerInfo;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplication;

/**
 * Reads the records that several ends or grants of containers are about to need. In a large cluster none is cached.
 * Read step by step for all the containers, their cache misses overlap.
 */
final class Prefetch implements InvocationHandler {
  private static final PrivateField LOCK = new PrivateField(RMContainerImpl.class, "writeLock");
  private static final PrivateField READ_LOCK = new PrivateField(RMContainerImpl.class, "readLock");
  private static final PrivateField STATE = new PrivateField(RMContainerImpl.class, "stateMachine");
  private static final PrivateField SECONDS = new PrivateField(RMAppAttemptMetrics.class, "resourceUsageMap");

  private final AllotterScheduler scheduler;
  private final RMContext context;
  private final RMNode standIn = (RMNode) Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {RMNode.class},
      this);
  private RMNode node;
  /** Keeps the compiler from dropping the reads. */
  long sum;

  Prefetch(AllotterScheduler scheduler, RMContext context) {
    this.scheduler = scheduler;
    this.context = context;
  }

  /** YARN pulls the finished containers from the node itself, so it gets a stand-in, which is good until the next call. */
  RMNode around(RMNode heartbeating) {
    node = heartbeating;
    return standIn;
  }

  @Override
  public Object invoke(Object self, Method method, Object[] arguments) throws Throwable {
    if (method.getName().equals("pullContainerUpdates")) {
      List<UpdatedContainerInfo> updates = node.pullContainerUpdates();
      updates.forEach(it -> read(it.getCompletedContainers()));
      return updates;
    }
    try {
      return method.invoke(node, arguments);
    } catch (InvocationTargetException failure) {
      throw failure.getCause();
    }
  }

  /** Each loop is short, so that the processor has several of its turns under way at once. */
  private void read(List<ContainerStatus> finished) {
    List<Walk> walks = new ArrayList<>(finished.size());
    finished.forEach(status -> walks.add(new Walk(status.getContainerId())));
    for (Walk it : walks) {
      it.appId = it.id.getApplicationAttemptId().getApplicationId();
    }
    for (Walk it : walks) {
      sum += it.appId.hashCode() + it.id.getContainerId();
    }
    for (Walk it : walks) {
      it.app = scheduler.getSchedulerApplications().get(it.appId);
    }
    for (Walk it : walks) {
      it.record = context.getRMApps().get(it.appId);
    }
    walks.removeIf(it -> it.app == null || it.record == null || (it.attempt = it.app.getCurrentAppAttempt()) == null);
    for (Walk it : walks) {
      sum += it.attempt.touch();
    }
    for (Walk it : walks) {
      sum += it.attempt.getAppAttemptResourceUsage().getUsed().getClass().hashCode() + (it.attempt.updates.isEmpty() ? 1 : 0);
    }
    HostedNode host = scheduler.getSchedulerNode(node.getNodeID());
    for (Walk it : host == null ? List.<Walk>of() : walks) {
      sum += host.touch(it.id);
    }
    walks.removeIf(it -> (it.container = it.attempt.getLiveContainersMap().get(it.id)) == null);
    for (Walk it : walks) {
      sum += it.container.getContainer().getResource().getMemorySize() + it.container.getCreationTime();
    }
    for (Walk it : walks) {
      sum += LOCK.get(it.container).getClass().hashCode() + READ_LOCK.get(it.container).getClass().hashCode()
          + STATE.get(it.container).getClass().hashCode();
    }
    for (Walk it : walks) {
      sum += ((ReentrantReadWriteLock.WriteLock) LOCK.get(it.container)).getHoldCount();
    }
    for (Walk it : walks) {
      RMAppAttemptMetrics metrics = metricsOf(it.record);
      it.usage = metrics != null && SECONDS.get(metrics) instanceof Map<?, ?> usage ? usage : Map.of();
    }
    for (Walk it : walks) {
      sum += it.attempt.touchUsage() + it.container.getExecutionType().ordinal();
    }
    for (Walk it : walks) {
      sum += valueOf(it.usage.get(ResourceInformation.MEMORY_URI)) + valueOf(it.usage.get(ResourceInformation.VCORES_URI));
    }
  }

  /** Null if the ResourceManager has no record of the app or of its attempt. */
  private static RMAppAttemptMetrics metricsOf(RMApp app) {
    var attempt = app == null ? null : app.getCurrentAppAttempt();
    return attempt == null ? null : attempt.getRMAppAttemptMetrics();
  }

  private static long valueOf(Object counter) {
    return counter == null ? 0 : ((AtomicLong) counter).get();
  }

  void beforeGrants(List<Engine.Worker> granted) {
    var attempts = new HostedAttempt[granted.size()];
    var asks = new Ask[attempts.length];
    var records = new RMApp[attempts.length];
    for (int i = 0; i < attempts.length; i++) {
      attempts[i] = scheduler.apps.get(granted.get(i).app()).getCurrentAppAttempt();
    }
    for (HostedAttempt it : attempts) {
      sum += it.touch() + it.getAppSchedulingInfo().getClass().hashCode();
    }
    for (int i = 0; i < attempts.length; i++) {
      asks[i] = attempts[i].asks.get(granted.get(i).ask());
    }
    for (Ask it : asks) {
      sum += it.key.getPriority().getPriority() + it.size.getMemorySize();
    }
    for (int i = 0; i < attempts.length; i++) {
      records[i] = context.getRMApps().get(attempts[i].getApplicationId());
    }
    for (HostedAttempt it : attempts) {
      sum += it.touchForGrant();
    }
    for (HostedAttempt it : attempts) {
      sum += it.touchUsage();
    }
    for (RMApp it : records) {
      RMAppAttemptMetrics metrics = metricsOf(it);
      int[][] counts = metrics == null ? null : metrics.getLocalityStatistics();
      sum += counts == null ? 0 : counts[0][0];
    }
  }

  /** From one container's id to its records. */
  private static final class Walk {
    final ContainerId id;
    ApplicationId appId;
    SchedulerApplication<HostedAttempt> app;
    RMApp record;
    HostedAttempt attempt;
    RMContainer container;
    Map<?, ?> usage;

    Walk(ContainerId id) {
      this.id = id;
    }
  }
}
