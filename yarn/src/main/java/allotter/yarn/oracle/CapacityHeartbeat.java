package allotter.yarn.oracle;

import static allotter.yarn.oracle.CapacitySide.labelOf;
import static allotter.yarn.oracle.CapacitySide.nextSizeOf;

import allotter.yarn.rig.Fakes;
import allotter.yarn.rig.Node;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceUsage;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.UsersManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.FairOrderingPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.FifoOrderingPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.IteratorSelector;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.OrderingPolicy;
import org.apache.hadoop.yarn.server.scheduler.SchedulerRequestKey;
import org.apache.hadoop.yarn.util.resource.Resources;

/** One heartbeat to the CapacityScheduler, with the concessions that last only as long as that. */
final class CapacityHeartbeat {
  private static final int ENOUGH_CHANCES = 1000;

  private final CapacityScheduler scheduler;
  private final List<AbstractLeafQueue> leaves;
  private final Set<Concession> concessions;
  private final Node node;
  private final String label;
  private final Deque<Runnable> undo = new ArrayDeque<>();

  CapacityHeartbeat(CapacityScheduler scheduler, List<AbstractLeafQueue> leaves, Set<Concession> concessions, Node node) {
    this.scheduler = scheduler;
    this.leaves = leaves;
    this.concessions = concessions;
    this.node = node;
    label = node.state().getPartition();
  }

  /** The hidden apps keep their asks, so their users stay active. */
  void without(Predicate<FiCaSchedulerApp> isHidden) {
    if (label.isEmpty() || !concessions.contains(Concession.BORROWING)) {
      beat(label, isHidden);
      return;
    }
    int before = node.state().getNumContainers();
    beat(label, isHidden.or(app -> labelOf(app).isEmpty()));
    if (node.state().getNumContainers() == before) {
      for (AbstractLeafQueue leaf : leaves) {
        setUserLimit(leaf, 100);
        for (UsersManager.User user : leaf.getUsersManager().getUsers().values()) {
          float weight = user.getWeight();
          user.setWeight(1);
          undo.push(() -> user.setWeight(weight));
        }
      }
      beat("", isHidden.or(app -> !labelOf(app).isEmpty()));
    }
  }

  /** For the apps that ask for {@code wanted}. */
  private void beat(String wanted, Predicate<FiCaSchedulerApp> isHidden) {
    for (AbstractLeafQueue leaf : leaves) {
      List<FiCaSchedulerApp> apps = List.copyOf(leaf.getApplications());
      apps.forEach(this::endWaits);
      if (concessions.contains(Concession.USERS_BY_PARTITION)) {
        undo.push(countOnlyUsersOf(wanted, leaf));
      }
      if (concessions.contains(Concession.SOLE_USERS) && wanted.equals(label) && hasSoleLightUser(leaf)) {
        // What is left is the even split, which is more than the user holds.
        setUserLimit(leaf, 0);
      }
      OrderingPolicy<FiCaSchedulerApp> order = leaf.getOrderingPolicy();
      List<FiCaSchedulerApp> hidden = apps.stream().filter(isHidden).toList();
      hidden.forEach(order::removeSchedulableEntity);
      undo.push(() -> hidden.forEach(order::addSchedulableEntity));
      if (concessions.contains(Concession.APPS_BY_PARTITION) && order instanceof FairOrderingPolicy<FiCaSchedulerApp> fair) {
        orderByPartition(leaf, fair);
      }
    }
    if (scheduler.getResourceCalculator() instanceof PartitionCalculator calculator) {
      calculator.whole = scheduler.getRMContext().getNodeLabelManager().getResourceByLabel(label, null);
      undo.push(() -> calculator.whole = null);
    }
    node.heartbeat();
    while (!undo.isEmpty()) {
      undo.pop().run();
    }
  }

  private boolean hasSoleLightUser(AbstractLeafQueue leaf) {
    return Observation.gpusIn(scheduler.getClusterResource()) > 0 && leaf.getUsersManager().getNumActiveUsers() == 1
        && leaf.getApplications().stream()
        .anyMatch(app -> !Resources.isNone(nextSizeOf(app)) && leaf.getUser(app.getUser()).getWeight() < 1);
  }

  private void endWaits(FiCaSchedulerApp app) {
    for (SchedulerRequestKey key : app.getSchedulerKeys()) {
      if (concessions.contains(Concession.LOCALITY_DELAYS)) {
        Fakes.call(app, "setSchedulingOpportunities", key, ENOUGH_CHANCES);
      }
      for (int i = 0; concessions.contains(Concession.BORROWING) && i < scheduler.getNumClusterNodes(); i++) {
        app.addMissedNonPartitionedRequestSchedulingOpportunity(key);
      }
    }
  }

  /** Gives what undoes it. */
  static Runnable countOnlyUsersOf(String wanted, AbstractLeafQueue leaf) {
    UsersManager users = leaf.getUsersManager();
    List<FiCaSchedulerApp> others = leaf.getApplications().stream()
        .filter(app -> !labelOf(app).equals(wanted) && !Resources.isNone(nextSizeOf(app))).toList();
    others.forEach(app -> users.deactivateApplication(app.getUser(), app.getApplicationId()));
    return () -> others.forEach(app -> users.activateApplication(app.getUser(), app.getApplicationId()));
  }

  private void setUserLimit(AbstractLeafQueue leaf, float percent) {
    UsersManager users = leaf.getUsersManager();
    float before = users.getUserLimit();
    users.setUserLimit(percent);
    users.userLimitNeedsRecompute();
    undo.push(() -> {
      users.setUserLimit(before);
      users.userLimitNeedsRecompute();
    });
  }

  /** The leaf gets a policy that serves the apps in a fixed order. */
  private void orderByPartition(AbstractLeafQueue leaf, FairOrderingPolicy<FiCaSchedulerApp> own) {
    ToDoubleFunction<FiCaSchedulerApp> magnitude = app -> {
      ResourceUsage usage = app.getAppAttemptResourceUsage();
      double held = usage.getUsed(label).getMemorySize();
      double demand = held + usage.getPending(labelOf(app)).getMemorySize();
      return own.getSizeBasedWeight() && held > 0 ? held / Math.log1p(demand) : held;
    };
    List<FiCaSchedulerApp> inOrder = own.getSchedulableEntities().stream()
        .sorted(Comparator.comparingDouble(magnitude).thenComparing(FiCaSchedulerApp::getApplicationId)).toList();
    Fakes.write(leaf, "orderingPolicy", new FifoOrderingPolicy<FiCaSchedulerApp>() {
      @Override
      public Iterator<FiCaSchedulerApp> getAssignmentIterator(IteratorSelector selector) {
        return inOrder.iterator();
      }
    });
    undo.push(() -> {
      Fakes.write(leaf, "orderingPolicy", own);
      inOrder.forEach(own::demandUpdated);
      inOrder.forEach(app -> own.containerAllocated(app, null));
    });
  }
}
