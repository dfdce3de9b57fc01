package allotter.yarn.oracle;

import allotter.yarn.rig.App;
import allotter.yarn.rig.Fakes;
import allotter.yarn.rig.Node;
import allotter.yarn.rig.Rig;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerUtils;
import org.apache.hadoop.yarn.util.Clock;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;
import org.apache.hadoop.yarn.util.resource.Resources;

/** One scenario on one scheduler: the nodes' heartbeats, the apps' masters, and the clock. */
final class Play {
  /** Longer than any timeout of a scenario, with the wait before a kill and the pause after it. */
  private static final long QUIET_MS = 180_000;
  private static final long IDLE_HEARTBEAT_MS = 15_000;
  /** Preemption that has killed the whole cluster this many times over will not end. */
  private static final int MOST_TURNOVERS = 2;
  /** Nor will preemption that has led to the same holdings this often. */
  private static final int MOST_VISITS = 10;
  private static final YarnConfiguration DEFAULTS = new YarnConfiguration();

  final Question question;
  private final Side side;
  private final Rig rig;
  private final List<Node> nodes = new ArrayList<>();
  private final List<App> apps = new ArrayList<>();
  private final Follower follower;
  private long nowMs = 1;
  private int kills;
  private boolean hasDemandChanged;

  private Play(Question question) throws IOException {
    this.question = question;
    Path folder = Path.of(question.folder).toAbsolutePath();
    var conf = new YarnConfiguration(DEFAULTS);
    conf.addResource(new org.apache.hadoop.fs.Path(folder.resolve("yarn-site.xml").toUri()));
    // A scheduler counts the types as it is made.
    ResourceUtils.resetResourceTypes(conf);
    Clock clock = () -> nowMs;
    side = question.scheduler.equals("fair")
        ? new FairSide(folder, conf, clock, question.concessions)
        : new CapacitySide(folder, conf, clock, question.concessions);
    rig = side.rig();
    follower = new Follower(this, side, nodes, apps);
    if (question.features.contains("LABELS")) {
      rig.context().getNodeLabelManager().addToCluserNodeLabels(
          List.of(NodeLabel.newInstance(Question.LABEL, !question.features.contains("LENDING"))));
      // Queues take their capacities for the labels that the manager knows.
      side.reload(folder);
    }
  }

  /** The state at the end of each wave, or nothing if YARN refuses an app. */
  static List<Observation> of(Question question) throws IOException {
    var play = new Play(question);
    try {
      List<Observation> ends = new ArrayList<>();
      for (Question.Wave wave : question.waves) {
        ends.add(play.play(wave));
      }
      return ends;
    } catch (App.Refused refusal) {
      if (!question.concessions.isEmpty()) {
        throw refusal;
      }
      return List.of();
    } finally {
      play.side.close();
    }
  }

  static void kill(Rig rig, RMContainer victim) {
    var status = SchedulerUtils.createPreemptedContainerStatus(victim.getContainerId(), "");
    rig.scheduler().completedContainer(victim, status, RMContainerEventType.KILL);
  }

  private Observation play(Question.Wave wave) throws IOException {
    if (wave.reloads) {
      side.reload(Path.of(question.folder, "reloaded").toAbsolutePath());
    }
    side.change(() -> wave.joining.forEach(host -> nodes.add(join(host))), null);
    boolean followsKills = concedes(Concession.FAIR_VICTIMS) || concedes(Concession.CAPACITY_VICTIMS);
    List<Question.Step> steps = followsKills || concedes(Concession.HEARTBEATS)
        ? question.steps.get(question.waves.indexOf(wave)) : List.of();
    Map<Boolean, List<Question.Step>> byEnding = steps.stream()
        .collect(Collectors.partitioningBy(step -> step.kind == Question.Step.Kind.END));
    apps.stream().filter(app -> app.state() != null).forEach(app -> endOldest(app, wave.ending, byEnding.get(true)));
    wave.finishing.stream().map(apps::get).filter(app -> app.state() != null).forEach(this::finish);
    for (int i = 0; i < wave.arriving; i++) {
      submit(question.apps.get(apps.size()));
    }
    renewAsks();
    follower.follow(byEnding.get(false), followsKills);
    grantAll();
    if (concedes(Concession.FRESH_MASTER_LIMITS) && wave.ending > 0) {
      // The engine looks at the limits again once the freed room has been granted.
      side.change(() -> {}, null);
      renewAsks();
      grantAll();
    }
    boolean isSettled = preemptUntilQuiet();
    side.update();
    return new Observation(side.figures(), holdings(), kills, isSettled);
  }

  /** Those on the nodes where the engine's have {@code ended} go first. */
  private void endOldest(App app, int percent, List<Question.Step> ended) {
    List<RMContainer> byAge = app.state().getLiveContainers().stream().filter(it -> !it.isAMContainer())
        .sorted(Comparator.comparing(RMContainer::getContainerId)).toList();
    Set<RMContainer> workers = new LinkedHashSet<>();
    ended.stream().filter(step -> apps.get(step.app) == app).forEach(step -> byAge.stream()
        .filter(it -> Node.indexOf(it.getContainer()) == step.node && !workers.contains(it)).findFirst().ifPresent(workers::add));
    workers.addAll(byAge);
    for (RMContainer worker : List.copyOf(workers).subList(0, workers.size() * percent / 100)) {
      var status = ContainerStatus.newInstance(worker.getContainerId(), ContainerState.COMPLETE, "", 0);
      rig.scheduler().completedContainer(worker, status, RMContainerEventType.FINISHED);
    }
  }

  private Node join(Question.Host host) {
    Node node = rig.addNode(host.size.toResource(), host.rack, host.label);
    // YARN goes through a node's workers backwards in the order of a hash table. The engine takes the newest first.
    Fakes.write(node.state(), "launchedContainers", new LinkedHashMap<>());
    return node;
  }

  private List<Observation.Holding> holdings() {
    return apps.stream().map(this::holdingOf).toList();
  }

  private Observation.Holding holdingOf(App app) {
    SchedulerApplicationAttempt state = app.state();
    if (state == null) {
      return new Observation.Holding(false, 0, 0);
    }
    Question.Job job = question.apps.get(apps.indexOf(app));
    long astray = state.getLiveContainers().stream().filter(it -> {
      int node = Node.indexOf(it.getContainer());
      return !nodes.get(node).state().getPartition().equals(job.label)
          || job.isStrict && !it.isAMContainer() && !job.hosts.contains(node);
    }).count();
    return new Observation.Holding(side.isActive(state), state.getLiveContainers().size(), astray);
  }

  boolean concedes(Concession concession) {
    return question.concessions.contains(concession);
  }

  private void submit(Question.Job job) {
    Resource unmanaged = concedes(Concession.UNMANAGED_MASTERS) ? Resources.none() : null;
    Resource master = job.master == null ? unmanaged : job.master.toResource();
    side.change(() -> apps.add(rig.addApp(job.queue, job.user, job.priority, master, job.label)), job);
    // The CapacityScheduler reads the wall clock here, and would break ties by chance.
    Fakes.write(apps.get(apps.size() - 1).state(), "startTime", nowMs++);
    renewAsk(apps.size() - 1);
  }

  private void finish(App app) {
    side.change(() -> side.finish(app), null);
  }

  void renewAsks() {
    for (int index = 0; index < apps.size(); index++) {
      renewAsk(index);
    }
    hasDemandChanged = true;
  }

  /** The app collects its grants, and asks for the workers that it lacks. */
  private void renewAsk(int index) {
    App app = apps.get(index);
    if (app.state() == null || concedes(Concession.WAITING_USERS) && !side.isActive(app.state())) {
      return;
    }
    Question.Job job = question.apps.get(index);
    hasDemandChanged |= !app.hasStarted();
    app.collect();
    if (app.hasLostMaster() && !follower.isWithinPass) {
      finish(app);
    } else if (!app.hasStarted()) {
      app.askForMaster();
      if (concedes(Concession.EARLY_ASKS)) {
        // With no host that will do, they are demand and no more.
        app.askOn(List.of(), true, job.worker.toResource(), job.workers);
      }
    } else {
      int held = (int) app.state().getLiveContainers().stream().filter(it -> !it.isAMContainer()).count();
      app.askOn(job.hosts.stream().map(nodes::get).toList(), job.isStrict, job.worker.toResource(), job.workers - held);
    }
  }

  /** Heartbeats until nothing changes. The emptiest node that takes anything goes first. */
  private void grantAll() {
    Comparator<Node> byRoom = Comparator.comparing(node -> node.state().getUnallocatedResource(),
        Comparator.comparingLong(Resource::getMemorySize).thenComparingInt(Resource::getVirtualCores));
    // One that finds nothing may still drop a reservation, or end a wait for a preferred or unlabelled node.
    int enough = question.features.contains("LOCALITY") || question.features.contains("LENDING") ? 5 : 2;
    for (int idleRounds = 0; idleRounds < enough; ) {
      boolean hasGranted = question.takesTurns ? nodes.stream().filter(node -> grants(node, side::heartbeat)).count() > 0
          : nodes.stream().sorted(byRoom.reversed()).anyMatch(node -> grants(node, side::heartbeat));
      idleRounds = hasGranted ? 0 : idleRounds + 1;
    }
  }

  /** Whether the scheduler granted anything when it was shown the node. */
  boolean grants(Node node, Consumer<Node> show) {
    if (hasDemandChanged) {
      side.update();
      hasDemandChanged = false;
    }
    int before = liveContainers();
    show.accept(node);
    if (liveContainers() == before) {
      return false;
    }
    nodes.forEach(it -> it.uncollected().forEach(container -> renewAsk(App.indexOf(container))));
    return true;
  }

  /** Whether the kills came to an end. */
  private boolean preemptUntilQuiet() {
    int mostKills = kills + MOST_TURNOVERS * liveContainers();
    long grantedAt = nowMs;
    Map<List<Observation.Holding>, Integer> visits = new HashMap<>(Map.of(holdings(), 1));
    for (long quietSince = nowMs; side.preemption().intervalMs() > 0 && nowMs < quietSince + QUIET_MS; ) {
      if (kills > mostKills) {
        return false;
      }
      int before = liveContainers();
      side.preemption().round();
      int killed = before - liveContainers();
      // A round that kills nothing may still drop a reservation.
      if (killed > 0 || nowMs >= grantedAt + IDLE_HEARTBEAT_MS) {
        renewAsks();
        grantAll();
        grantedAt = nowMs;
      }
      // Kills that only lead back to an earlier state are needless.
      int visit = killed == 0 ? 0 : visits.merge(holdings(), 1, Integer::sum);
      if (visit == 1 || visit > 1 && !concedes(Concession.NEEDLESS_KILLS)) {
        if (visit > MOST_VISITS) {
          return false;
        }
        kills += killed;
        quietSince = nowMs;
      }
      nowMs += side.preemption().intervalMs();
    }
    return true;
  }

  private int liveContainers() {
    return nodes.stream().mapToInt(node -> node.state().getNumContainers()).sum();
  }
}
