package allotter.yarn.rig;

import java.util.Set;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.LocalConfigurationProvider;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.LogAggregationContext;
import org.apache.hadoop.yarn.api.records.NMToken;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.Token;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.server.api.ContainerType;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.ahs.RMApplicationHistoryWriter;
import org.apache.hadoop.yarn.server.resourcemanager.metrics.NoOpSystemMetricPublisher;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.placement.PlacementManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.AllocationExpirationInfo;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.ContainerAllocationExpirer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.constraint.AllocationTagsManager;
import org.apache.hadoop.yarn.server.resourcemanager.security.NMTokenSecretManagerInRM;
import org.apache.hadoop.yarn.server.resourcemanager.security.RMContainerTokenSecretManager;

/** A ResourceManager's context with no sockets, no event thread, no tokens and no history. */
final class Surroundings {
  private Surroundings() {}

  static RMContextImpl of(YarnConfiguration conf, Consumer<Event<?>> events) {
    EventHandler<Event<?>> handler = events::accept;
    Dispatcher dispatcher = Fakes.of(Dispatcher.class, method -> method.equals("getEventHandler") ? handler : null);
    var context = new RMContextImpl();
    var labels = new UnstoredLabels();
    labels.init(conf);
    context.setYarnConfiguration(conf);
    context.setConfigurationProvider(new LocalConfigurationProvider());
    Fakes.call(context, "setDispatcher", dispatcher);
    Fakes.call(context, "setContainerTokenSecretManager", new NoContainerTokens(conf));
    Fakes.call(context, "setNMTokenSecretManager", new NoNodeTokens(conf));
    Fakes.call(context, "setContainerAllocationExpirer", new NoExpiry(dispatcher));
    context.setRMApplicationHistoryWriter(new RMApplicationHistoryWriter());
    context.setSystemMetricsPublisher(new NoOpSystemMetricPublisher());
    context.setNodeLabelManager(labels);
    context.setAllocationTagsManager(new AllocationTagsManager(context));
    context.setQueuePlacementManager(new PlacementManager());
    return context;
  }

  private static final class UnstoredLabels extends RMNodeLabelsManager {
    @Override
    protected void initNodeLabelStore(Configuration conf) {}
  }

  private static final class NoContainerTokens extends RMContainerTokenSecretManager {
    private final Token blank = Token.newInstance(new byte[1], "", new byte[1], "");

    NoContainerTokens(YarnConfiguration conf) {
      super(conf);
    }

    @Override
    public Token createContainerToken(ContainerId id, int version, NodeId node, String user, Resource size,
        Priority priority, long time, LogAggregationContext logs, String label, ContainerType type,
        ExecutionType execution, long request, Set<String> tags) {
      return blank;
    }
  }

  private static final class NoNodeTokens extends NMTokenSecretManagerInRM {
    NoNodeTokens(YarnConfiguration conf) {
      super(conf);
    }

    @Override
    public NMToken createAndGetNMToken(String user, ApplicationAttemptId app, Container container) {
      return null;
    }
  }

  private static final class NoExpiry extends ContainerAllocationExpirer {
    NoExpiry(Dispatcher dispatcher) {
      super(dispatcher);
    }

    @Override
    public void register(AllocationExpirationInfo container) {}

    @Override
    public void unregister(AllocationExpirationInfo container) {}
  }
}
