package allotter.yarn.rig;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.Predicate;
import org.apache.hadoop.conf.Configurable;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.security.YarnAuthorizationProvider;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.ContainerPreemptEvent;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * One real YARN scheduler, driven from the calling thread. It is never started, so none of its own
 * threads decides anything, and it opens no socket. Hadoop's metrics are global: close one rig
 * before making the next.
 */
public final class Rig implements AutoCloseable {
  private static final int NODES_IN_A_RACK = 40;

  private final AbstractYarnScheduler<?, ?> scheduler;
  private final RMContextImpl context;
  private final Queue<ContainerPreemptEvent> preemptions = new ArrayDeque<>();
  private List<Integer> grantees = new ArrayList<>();
  private int nodes;
  private int apps;

  /** Takes over a scheduler that has not been initialised. */
  public Rig(AbstractYarnScheduler<?, ?> scheduler, YarnConfiguration conf) {
    this.scheduler = scheduler;
    ResourceUtils.resetResourceTypes(conf);
    context = Surroundings.of(conf, event -> {
      if (event instanceof ContainerPreemptEvent preemption) {
        preemptions.add(preemption);
      } else if (event.getType() == RMAppAttemptEventType.CONTAINER_ALLOCATED) {
        grantees.add(App.indexOf(((RMAppAttemptEvent) event).getApplicationAttemptId()));
      }
    });
    if (scheduler instanceof Configurable configurable) {
      configurable.setConf(conf);
    }
    Fakes.call(context, "setScheduler", scheduler);
    scheduler.setRMContext(context);
    scheduler.init(conf);
  }

  /** Runs a program and then ends the JVM, which Hadoop's threads would keep alive. */
  public static void runAndExit(java.util.concurrent.Callable<?> program) {
    int status = 0;
    try {
      program.call();
    } catch (Exception | Error failure) {
      failure.printStackTrace();
      status = 1;
    }
    System.exit(status);
  }

  public AbstractYarnScheduler<?, ?> scheduler() {
    return scheduler;
  }

  public RMContextImpl context() {
    return context;
  }

  public Node addNode(Resource size) {
    return addNode(size, "/r" + nodes / NODES_IN_A_RACK, "");
  }

  /** The label is empty, or known to the labels' manager. */
  public Node addNode(Resource size, String rack, String label) {
    return new Node(this, nodes++, size, rack, label);
  }

  /** Submits an app. A master of null is unmanaged, and one of size 0 is not charged either. */
  public App addApp(String queue, String user, int priority, Resource master) {
    return addApp(queue, user, priority, master, "");
  }

  /** With a label for all its containers. */
  public App addApp(String queue, String user, int priority, Resource master, String label) {
    return new App(this, apps++, queue, user, priority, master, label);
  }

  /** The position of the app of each grant since the last call. */
  public List<Integer> takeGrantees() {
    List<Integer> taken = grantees;
    grantees = new ArrayList<>();
    return taken;
  }

  /** Hands the scheduler what a preemption policy has sent it, as the event thread would. */
  public void deliverPreemptions(Predicate<RMContainer> mayGo) {
    while (!preemptions.isEmpty()) {
      ContainerPreemptEvent event = preemptions.remove();
      if (mayGo.test(event.getContainer())) {
        scheduler.handle(event);
      }
    }
  }

  @Override
  public void close() {
    scheduler.stop();
    QueueMetrics.clearQueueMetrics();
    DefaultMetricsSystem.shutdown();
    YarnAuthorizationProvider.destroy();
  }
}
