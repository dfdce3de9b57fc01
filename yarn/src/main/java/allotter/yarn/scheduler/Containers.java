package allotter.yarn.scheduler;

import java.util.List;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.NodeType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerUtils;

/** Carries out the engine's decisions, and ends containers. The caller holds the scheduler's lock. */
final class Containers implements Engine.News {
  private final AllotterScheduler scheduler;

  Containers(AllotterScheduler scheduler) {
    this.scheduler = scheduler;
  }

  @Override
  public void workers(List<Engine.Worker> granted) {
    scheduler.prefetch.beforeGrants(granted);
    granted.forEach(this::grant);
  }

  private void grant(Engine.Worker it) {
    HostedAttempt attempt = scheduler.apps.get(it.app()).getCurrentAppAttempt();
    attempt.grant(scheduler.nodes.get(it.node()), it.container(), attempt.asks.granted(it.ask()), it.wanted(), it.got());
  }

  @Override
  public void master(long node, long container, long app) {
    grant(new Engine.Worker(node, container, app, null, NodeType.OFF_SWITCH, NodeType.OFF_SWITCH));
    scheduler.apps.get(app).getCurrentAppAttempt().explain("Its master has been granted, and is being launched.");
  }

  @Override
  public void adopted(long node, long container, int position) {
    scheduler.nodes.get(node).adopted(container, position);
  }

  @Override
  public void warned(long node, long container, boolean isWarned) {
    warn(find(node, container), isWarned);
  }

  @Override
  public void preempted(long node, long container) {
    preempt(find(node, container));
  }

  @Override
  public void gangStarted(long app) {
    scheduler.apps.get(app).getCurrentAppAttempt().startGang();
  }

  @Override
  public void resized(long node, long container, Resource size) {
    RMContainer changed = find(node, container);
    if (changed != null) {
      updatesOf(changed).resized(scheduler.nodes.get(node), changed, size);
    }
  }

  @Override
  public void notResized(long container, String why) {
    RMContainer unchanged = scheduler.nodes.find(container);
    if (unchanged != null) {
      updatesOf(unchanged).refused(unchanged.getContainerId(), why);
    }
  }

  @Override
  public void promoted(long node, long container, long app, long ticket) {
    scheduler.apps.get(app).getCurrentAppAttempt().updates.promoted(scheduler.nodes.get(node), container, ticket);
  }

  /** For a container that its node has not started in time, or whose increase it has not confirmed. */
  void expire(RMContainer container, boolean isIncrease) {
    if (container != null && isIncrease) {
      updatesOf(container).rollBack(container);
    } else {
      abort(container, SchedulerUtils.EXPIRED_CONTAINER, RMContainerEventType.EXPIRE);
    }
  }

  /** The attempt is null if the app has finished. */
  void forgetUpdate(HostedAttempt attempt, RMContainer ended) {
    if (attempt != null) {
      attempt.updates.forget(ended.getContainerId());
    }
  }

  Updates updatesOf(RMContainer container) {
    return scheduler.getCurrentAttemptForContainer(container.getContainerId()).updates;
  }

  /** Each of these four does nothing for null, which is a container that has ended. */
  void warn(RMContainer container, boolean isWarned) {
    HostedAttempt attempt = container == null ? null : scheduler.getCurrentAttemptForContainer(container.getContainerId());
    if (attempt != null && isWarned && !container.completed()) {
      attempt.warned.add(container.getContainerId());
    } else if (attempt != null) {
      attempt.warned.remove(container.getContainerId());
    }
  }

  void preempt(RMContainer container) {
    if (container != null) {
      scheduler.completedContainer(container, SchedulerUtils.createPreemptedContainerStatus(
          container.getContainerId(), SchedulerUtils.PREEMPTED_CONTAINER), RMContainerEventType.KILL);
    }
  }

  void kill(RMContainer container, String why) {
    abort(container, why, RMContainerEventType.KILL);
  }

  void abort(RMContainer container, String why, RMContainerEventType event) {
    if (container != null) {
      scheduler.completedContainer(container,
          SchedulerUtils.createAbnormalContainerStatus(container.getContainerId(), why), event);
    }
  }

  /** Every guaranteed container ends here, for whatever reason. */
  void end(RMContainer container, ContainerStatus status, RMContainerEventType event) {
    HostedAttempt attempt = scheduler.getCurrentAttemptForContainer(container.getContainerId());
    HostedNode node = scheduler.getSchedulerNode(container.getNodeId());
    forgetUpdate(attempt, container);
    if (attempt != null && container.isAMContainer()) {
      // The attempt ends a little later. Until then, a growth would take the room of the next master.
      attempt.updates.withdrawAll();
    }
    boolean isUnheard = attempt != null && attempt.end(container, status, event);
    if (node != null) {
      node.releaseContainer(container.getContainerId(), false);
      if (isUnheard) {
        attempt.asks.askAgain(container, node.key);
        // The app must not get the rest of a gang without it.
        String gang = attempt.asks.gangOf(container);
        attempt.unheard().stream().filter(it -> gang != null && gang.equals(attempt.asks.gangOf(it)))
            .forEach(it -> kill(it, SchedulerUtils.LOST_CONTAINER));
      }
    }
  }

  private RMContainer find(long key, long container) {
    HostedNode node = scheduler.nodes.get(key);
    return node == null ? null : node.find(container);
  }
}
