package allotter.yarn.scheduler;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.util.VersionInfo;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceUtilization;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.api.ResourceTracker;
import org.apache.hadoop.yarn.server.api.protocolrecords.NMContainerStatus;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeHeartbeatRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerResponse;
import org.apache.hadoop.yarn.server.api.protocolrecords.UnRegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.api.records.NodeHealthStatus;
import org.apache.hadoop.yarn.server.api.records.NodeStatus;
import org.apache.hadoop.yarn.server.api.records.OpportunisticContainersStatus;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.AMLauncherEvent;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.AMLauncherEventType;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.ApplicationMasterLauncher;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptImpl;

/** A node that registers and sends heartbeats, and only says that containers run. Nothing connects to it. */
final class FakeNode implements AutoCloseable {
  /** A ResourceManager that takes each master for launched. */
  static final class Manager extends ResourceManager {
    private final boolean hasWeb;

    Manager(boolean hasWeb) {
      this.hasWeb = hasWeb;
    }

    @Override
    protected void startWepApp() {
      if (hasWeb) {
        super.startWepApp();
      }
    }

    @Override
    protected ApplicationMasterLauncher createAMLauncher() {
      return new ApplicationMasterLauncher(rmContext) {
        @Override
        public void handle(AMLauncherEvent event) {
          if (event.getType() == AMLauncherEventType.LAUNCH) {
            var attempt = (RMAppAttemptImpl) event.getAppAttempt();
            attempt.setAMRMToken(context.getAMRMTokenSecretManager().createAndGetAMRMToken(attempt.getAppAttemptId()));
            context.getDispatcher().getEventHandler()
                .handle(new RMAppAttemptEvent(attempt.getAppAttemptId(), RMAppAttemptEventType.LAUNCHED));
          }
        }
      };
    }
  }

  final NodeId id;
  volatile ResourceUtilization utilization = ResourceUtilization.newInstance(0, 0, 0);
  volatile boolean isSilent;
  /** Whether it ignores the order to stop a container. */
  volatile boolean isSlow;
  private final ResourceTracker tracker;
  private final RegisterNodeManagerResponse keys;
  private final Map<ContainerId, ContainerStatus> containers = new HashMap<>();
  private final Set<ContainerId> toStop = new HashSet<>();
  private final ScheduledExecutorService clock = Executors.newSingleThreadScheduledExecutor();
  private volatile int responseId;

  FakeNode(ResourceTracker tracker, String host, Resource size) throws IOException, YarnException {
    this(tracker, NodeId.newInstance(host, Cluster.freePort()), size, List.of());
  }

  private FakeNode(ResourceTracker tracker, NodeId id, Resource size, List<NMContainerStatus> running) throws IOException,
      YarnException {
    this.id = id;
    this.tracker = tracker;
    keys = tracker.registerNodeManager(RegisterNodeManagerRequest.newInstance(id, Cluster.freePort(), size,
        VersionInfo.getVersion(), running, List.of(), null, size, null, status()));
    running.forEach(it -> run(it.getContainerId()));
    clock.scheduleWithFixedDelay(this::heartbeat, 0, 50, TimeUnit.MILLISECONDS);
  }

  /** Registers with a ResourceManager that has restarted, with these containers. */
  void rejoin(Cluster cluster, Resource size, List<Container> running) throws Exception {
    List<NMContainerStatus> statuses = running.stream().map(it -> {
      var status = NMContainerStatus.newInstance(it.getId(), 0, ContainerState.RUNNING, it.getResource(), "", 0,
          it.getPriority(), 0);
      status.setAllocationTags(it.getAllocationTags());
      return status;
    }).toList();
    cluster.closeLater(new FakeNode(cluster.context().getResourceTrackerService(), id, size, statuses));
  }

  synchronized void run(ContainerId container) {
    containers.put(container, ContainerStatus.newInstance(container, ContainerState.RUNNING, "", 0));
  }

  synchronized void finish(ContainerId container, int exitStatus) {
    containers.put(container, ContainerStatus.newInstance(container, ContainerState.COMPLETE, "", exitStatus));
  }

  /** Stops what it has been told to, and is no longer slow. */
  synchronized void stopAsOrdered() {
    isSlow = false;
    toStop.forEach(it -> finish(it, ContainerExitStatus.KILLED_BY_RESOURCEMANAGER));
    toStop.clear();
  }

  /** Long enough for the ResourceManager to act on what it knows now. */
  void awaitHeartbeats() throws Exception {
    int enough = responseId + 10;
    Cluster.await(true, () -> responseId >= enough);
  }

  void leave() throws IOException, YarnException {
    close();
    tracker.unRegisterNodeManager(UnRegisterNodeManagerRequest.newInstance(id));
  }

  @Override
  public void close() {
    clock.shutdownNow();
  }

  private synchronized void heartbeat() {
    if (isSilent) {
      return;
    }
    try {
      var response = tracker.nodeHeartbeat(NodeHeartbeatRequest.newInstance(status(), keys.getContainerTokenMasterKey(),
          keys.getNMTokenMasterKey(), null));
      responseId = response.getResponseId();
      toStop.addAll(response.getContainersToCleanup());
      containers.keySet().stream()
          .filter(it -> response.getApplicationsToCleanup().contains(it.getApplicationAttemptId().getApplicationId()))
          .forEach(toStop::add);
      if (!isSlow) {
        stopAsOrdered();
      }
    } catch (IOException | YarnException error) {
      throw new IllegalStateException(error);
    }
  }

  private NodeStatus status() {
    NodeStatus status = NodeStatus.newInstance(id, responseId, new ArrayList<>(containers.values()), List.of(),
        NodeHealthStatus.newInstance(true, "", 0), ResourceUtilization.newInstance(0, 0, 0), utilization, List.of());
    OpportunisticContainersStatus queue = OpportunisticContainersStatus.newInstance();
    queue.setOpportQueueCapacity(10);
    status.setOpportunisticContainersStatus(queue);
    return status;
  }
}
