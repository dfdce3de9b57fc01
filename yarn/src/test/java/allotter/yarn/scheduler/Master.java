package allotter.yarn.scheduler;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.ipc.RPC;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.ApplicationMasterProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateRequest;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterResponse;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerUpdateType;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.ExecutionTypeRequest;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.ResourceSizing;
import org.apache.hadoop.yarn.api.records.SchedulingRequest;
import org.apache.hadoop.yarn.api.records.UpdateContainerRequest;
import org.apache.hadoop.yarn.api.resource.PlacementConstraint.AbstractConstraint;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest.ContainerRequestBuilder;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.client.api.NMTokenCache;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnRuntimeException;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;

/** An application master on YARN's client libraries. */
final class Master implements AutoCloseable {
  final AMRMClient<ContainerRequest> client = AMRMClient.createAMRMClient();
  final List<Container> held = new ArrayList<>();
  final Map<ContainerId, Integer> exits = new HashMap<>();
  final Set<ContainerId> warned = new HashSet<>();
  final List<Container> updated = new ArrayList<>();
  final List<String> updateErrors = new ArrayList<>();
  ApplicationId app;
  Container own;
  RegisterApplicationMasterResponse registration;
  AllocateResponse last;
  /** If it is set, each container is started with it. */
  String command;
  private long lastPlaced = 1000;
  private UserGroupInformation user;
  private final NMClient nodes = NMClient.createNMClient();
  private final Map<Long, List<ContainerRequest>> wanted = new HashMap<>();
  /** What it got beyond its wants and gave back, as a master must without autocorrect. */
  private final Set<ContainerId> surplus = new HashSet<>();

  /** Runs in a real container: {@code SCHEDULER_ADDRESS COUNT COMMAND}. It succeeds if all its workers do. */
  public static void main(String[] arguments) throws Exception {
    var conf = new YarnConfiguration();
    conf.set(YarnConfiguration.RM_SCHEDULER_ADDRESS, arguments[0]);
    conf.setInt(YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS, 100);
    int count = Integer.parseInt(arguments[1]);
    try (var master = new Master()) {
      master.register(conf);
      master.command = arguments[2];
      master.ask(count, Cluster.gb(1));
      Cluster.await(true, () -> master.beatDespiteStop().exits.size() >= count);
      boolean isSuccess = master.exits.values().stream().allMatch(status -> status == 0);
      master.client.unregisterApplicationMaster(
          isSuccess ? FinalApplicationStatus.SUCCEEDED : FinalApplicationStatus.FAILED, master.exits.toString(), null);
    }
  }

  private Master() {}

  /** A ResourceManager that stops interrupts the call that it is serving, and the client does not retry that. */
  private Master beatDespiteStop() throws Exception {
    try {
      return beat();
    } catch (YarnRuntimeException error) {
      if (!error.toString().contains(InterruptedException.class.getName())) {
        throw error;
      }
      return this;
    }
  }

  /** Runs in the test, for an attempt that is unmanaged or only said to be launched. */
  Master(Cluster cluster, ApplicationId app, int number) throws Exception {
    this.app = app;
    var id = ApplicationAttemptId.newInstance(app, number);
    var source = cluster.context().getRMApps().get(app);
    Cluster.await(RMAppAttemptState.LAUNCHED,
        () -> source.getRMAppAttempt(id) == null ? null : source.getRMAppAttempt(id).getAppAttemptState());
    RMAppAttempt attempt = source.getRMAppAttempt(id);
    own = attempt.getMasterContainer();
    user = UserGroupInformation.createRemoteUser(id.toString());
    user.addToken(attempt.getAMRMToken());
    Cluster.as(user, () -> register(cluster.conf));
  }

  private Void register(YarnConfiguration conf) throws Exception {
    var tokens = new NMTokenCache();
    client.setNMTokenCache(tokens);
    client.init(conf);
    client.start();
    nodes.setNMTokenCache(tokens);
    nodes.init(conf);
    nodes.start();
    nodes.cleanupRunningContainersOnStop(false);
    registration = client.registerApplicationMaster(Cluster.LOOPBACK, -1, "");
    return null;
  }

  Master ask(int count, Resource size) {
    return ask(count, ContainerRequest.newBuilder().capability(size));
  }

  /** Each call has an allocation request id of its own. */
  Master ask(int count, ContainerRequestBuilder builder) {
    long id = wanted.size();
    ContainerRequest request = builder.priority(Priority.newInstance(1)).allocationRequestId(id).build();
    wanted.put(id, new ArrayList<>());
    for (int i = 0; i < count; i++) {
      wanted.get(id).add(request);
      client.addContainerRequest(request);
    }
    return this;
  }

  /** One container of the request with this id. */
  Master withdraw(long id) {
    client.removeContainerRequest(wanted.get(id).remove(0));
    return this;
  }

  /** By {@code SchedulingRequest}s of one container each, as the distributed shell asks. The constraint may be null. */
  Master place(int count, Resource size, AbstractConstraint constraint, String... tags) {
    for (int i = 0; i < count; i++) {
      client.addSchedulingRequests(List.of(SchedulingRequest.newInstance(++lastPlaced, Priority.newInstance(1),
          ExecutionTypeRequest.newInstance(), Set.of(tags), ResourceSizing.newInstance(size),
          constraint == null ? null : constraint.build())));
    }
    return this;
  }

  /** The size is null for a change of kind, and the kind for a change of size. */
  Master update(Container container, ContainerUpdateType type, Resource size, ExecutionType kind) {
    client.requestContainerUpdate(container,
        UpdateContainerRequest.newInstance(container.getVersion(), container.getId(), type, size, kind));
    return this;
  }

  Container awaitUpdate() throws Exception {
    Cluster.await(1, () -> beat().updated.size());
    return updated.remove(0);
  }

  /** One allocate call. */
  Master beat() throws Exception {
    last = client.allocate(0);
    last.getUpdatedContainers().forEach(it -> updated.add(it.getContainer()));
    last.getUpdateErrors().forEach(it -> updateErrors.add(it.getReason()));
    for (Container container : last.getAllocatedContainers()) {
      if (!wanted.containsKey(container.getAllocationRequestId())) {
        held.add(container);
        continue;
      }
      if (!client.getConfig().getBoolean(Cluster.AUTOCORRECT, false)
          && wanted.get(container.getAllocationRequestId()).isEmpty()) {
        surplus.add(container.getId());
        client.releaseAssignedContainer(container.getId());
        continue;
      }
      held.add(container);
      client.removeContainerRequest(wanted.get(container.getAllocationRequestId()).remove(0));
      if (command != null) {
        nodes.startContainer(container, ContainerLaunchContext.newInstance(null, null, List.of(command), null, null, null));
      }
    }
    last.getCompletedContainersStatuses().forEach(it -> exits.put(it.getContainerId(), it.getExitStatus()));
    exits.keySet().removeAll(surplus);
    held.removeIf(it -> exits.containsKey(it.getId()));
    if (last.getPreemptionMessage() != null && last.getPreemptionMessage().getStrictContract() != null) {
      last.getPreemptionMessage().getStrictContract().getContainers().forEach(it -> warned.add(it.getId()));
    }
    return this;
  }

  /** One allocate call with a request that the client library would not make. */
  void send(ResourceRequest request) throws Exception {
    var scheduler = Cluster.as(user, () -> ClientRMProxy.createRMProxy(client.getConfig(), ApplicationMasterProtocol.class));
    try {
      scheduler.allocate(AllocateRequest.newInstance(last.getResponseId(), 0, List.of(request), List.of(), null));
    } finally {
      RPC.stopProxy(scheduler);
    }
  }

  Master awaitHeld(int count) throws Exception {
    Cluster.await(count, () -> beat().held.size());
    return this;
  }

  /** How many of its containers are on the node. */
  long on(FakeNode node) {
    return held.stream().filter(it -> it.getNodeId().equals(node.id)).count();
  }

  @Override
  public void close() throws IOException {
    nodes.close();
    client.close();
  }
}
