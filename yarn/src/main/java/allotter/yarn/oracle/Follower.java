package allotter.yarn.oracle;

import allotter.yarn.rig.App;
import allotter.yarn.rig.Node;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;

/** Leads YARN through what the engine did, for the concessions on nodes and on victims. */
final class Follower {
  private final Play play;
  private final Side side;
  private final List<Node> nodes;
  private final List<App> apps;
  /** While a pass of the engine is followed, an app outlives its master. */
  boolean isWithinPass;

  /** The lists are the play's own, and grow with it. */
  Follower(Play play, Side side, List<Node> nodes, List<App> apps) {
    this.play = play;
    this.side = side;
    this.nodes = nodes;
    this.apps = apps;
  }

  /** Goes through the engine's grants and, if asked, its kills. */
  void follow(List<Question.Step> steps, boolean followsKills) {
    int pass = -1;
    for (var left = new ArrayDeque<>(steps); !left.isEmpty(); ) {
      if (pass != left.element().pass) {
        pass = left.element().pass;
        endPass();
      }
      SchedulerApplicationAttempt app = apps.get(left.element().app).state();
      if (left.element().isKill() && !followsKills) {
        break;
      } else if (left.element().isKill()) {
        isWithinPass = true;
        followKills(left);
      } else if (play.concedes(Concession.OWED_ROOM) && app != null && side.preemption().isOwedRoom(app)) {
        play.grants(nodes.get(left.remove().node), node -> side.offer(node, app));
      } else {
        grantOnEnginesNode(left);
      }
    }
    endPass();
  }

  private void endPass() {
    if (isWithinPass) {
      isWithinPass = false;
      // Kills move the limits on masters.
      side.change(() -> {}, null);
      play.renewAsks();
    }
  }

  /**
   * Each victim goes if YARN's rules let an app that gets its node's room take it. That room is then the app's.
   * One in a queue above its maximum needs no taker.
   */
  private void followKills(Deque<Question.Step> left) {
    List<Question.Step> victims = new ArrayList<>();
    int pass = left.element().pass;
    while (!left.isEmpty() && left.element().isKill() && left.element().pass == pass) {
      victims.add(left.remove());
    }
    Set<Integer> hit = victims.stream().map(step -> step.node).collect(Collectors.toSet());
    List<Question.Step> grants = left.stream().takeWhile(step -> !step.isKill() && hit.contains(step.node))
        .filter(step -> apps.get(step.app).state() != null).toList();
    side.update();
    Set<Integer> takers = new HashSet<>();
    for (Question.Step victim : victims) {
      nodes.get(victim.node).state().getCopiedListOfRunningContainers().stream()
          .filter(held -> App.indexOf(held) == victim.app && held.isAMContainer() == victim.isMaster).findFirst()
          .ifPresent(held -> {
            List<Integer> entitled = grants.stream().filter(step -> step.node == victim.node).map(step -> step.app)
                .distinct().filter(app -> side.preemption().mayTake(apps.get(app).state(), held)).toList();
            takers.addAll(entitled);
            if (!entitled.isEmpty() || side.preemption().isAboveMaximum(held)) {
              Play.kill(side.rig(), held);
            }
          });
    }
    play.renewAsks();
    for (Question.Step step : grants) {
      SchedulerApplicationAttempt app = apps.get(step.app).state();
      if (takers.contains(step.app) && app != null) {
        left.remove(step);
        play.grants(nodes.get(step.node), node -> side.offer(node, app));
      }
    }
  }

  /** YARN chooses the app, and the container goes where the engine put that app's next one. It uses up a step. */
  private void grantOnEnginesNode(Deque<Question.Step> left) {
    int before = left.size();
    play.grants(widestBeside(nodes.get(left.element().node)), node -> {
      side.heartbeat(node);
      for (RMContainer granted : node.uncollected()) {
        left.stream().takeWhile(step -> !step.isKill()).filter(step -> step.app == App.indexOf(granted)).findFirst()
            .ifPresent(step -> {
              left.remove(step);
              node.handOver(granted, nodes.get(step.node));
            });
      }
    });
    if (left.size() == before) {
      left.remove();
    }
  }

  /** The engine chooses among the apps that fit anywhere, so YARN is shown the node of that label that the most fit. */
  private Node widestBeside(Node own) {
    Node widest = own;
    Set<App> most = appsFitting(own);
    for (Node other : nodes) {
      Set<App> fitting = appsFitting(other);
      if (other.state().getPartition().equals(own.state().getPartition()) && fitting.size() > most.size()
          && fitting.containsAll(most)) {
        widest = other;
        most = fitting;
      }
    }
    return widest;
  }

  private Set<App> appsFitting(Node node) {
    Set<App> fitting = new HashSet<>();
    for (int index = 0; index < apps.size(); index++) {
      App app = apps.get(index);
      Question.Job job = play.question.apps.get(index);
      boolean isBarred = app.hasStarted() && job.isStrict && !job.hosts.contains(nodes.indexOf(node));
      if (!isBarred && app.state() != null && !app.state().getSchedulerKeys().isEmpty()
          && node.hasRoomFor((app.hasStarted() ? job.worker : job.master).toResource())) {
        fitting.add(app);
      }
    }
    return fitting;
  }
}
