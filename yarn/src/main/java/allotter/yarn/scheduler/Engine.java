package allotter.yarn.scheduler;

import allotter.yarn.scheduler.web.Figures;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.api.records.ResourceUtilization;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.NodeType;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The calls of the native engine, for one thread at a time. A call that has no answer only joins
 * the batch, which crosses with the next call that has one.
 */
final class Engine implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Engine.class);
  private static final NewsKind[] KINDS = NewsKind.values();
  private static final NodeType[] LOCALITIES = NodeType.values();
  private static final int WORKERS_AT_ONCE = 32;

  /** As {@code CALLS} in {@code host/mod.rs}. */
  private enum Call {
    PASS, PAUSE, RELOAD, ADD_NODE, REMOVE_NODE, RESIZE_NODE, DRAIN_NODE, REPORT, UTILIZATION, PREVIEW, SUBMIT, FINISH,
    MOVE_APP, SET_PRIORITY, ASK_FOR_MASTER, END_ATTEMPT, SET_BLACKLIST, ASK, ASK_AGAIN, RELEASE, HEADROOM, WHY_PENDING,
    QUEUE, QUEUE_BY_RULES, DECLARE_LABEL, SET_LABEL, SET_ATTRIBUTES, RESIZE, PROMOTE, CANCEL_PROMOTION, FIGURES,
    WHY_ALL_PENDING, CHECK
  }

  private enum NewsKind {
    END, COMPLAINT, WORKER, MASTER, ADOPTED, WARNED, SPARED, PREEMPTED, GANG_STARTED, RESIZED, NOT_RESIZED, PROMOTED
  }

  /** What a pass has decided. Nodes and apps are named by their keys, and containers by the engine's ids. */
  interface News {
    void workers(List<Worker> granted);

    void master(long node, long container, long app);

    void adopted(long node, long container, int position);

    void warned(long node, long container, boolean isWarned);

    void preempted(long node, long container);

    void gangStarted(long app);

    void resized(long node, long container, Resource size);

    void notResized(long container, String why);

    void promoted(long node, long container, long app, long ticket);
  }

  record Worker(long node, long container, long app, Ask.Key ask, NodeType wanted, NodeType got) {}

  /** Where an app stands. An unmanaged one has no master. */
  record Standing(String queue, int priority, Resource master) {
    Standing(Answers answers) {
      this(answers.text(), answers.integer(), answers.flag() ? answers.size() : null);
    }
  }

  /** A queue of the configuration, with the ACLs that a fair file sets on it, or null. */
  record Declared(String path, String submit, String administer) {}

  /** A container on a node that joins. It has no app if it has ended, and its node has yet to stop it. */
  record Running(Long app, RMContainer container, List<String> tags) {}

  /** The names of hosts and racks. */
  record MasterPlaces(List<String> barred, List<String> preferred, boolean relaxes) {}

  /** The sums of the nodes' fresh reports. */
  record Utilization(long physicalMb, float vcores, float gpus) {}

  /** Without those of CSI volumes, which Hadoop lists last. No node has any, so an ask would wait for ever. */
  private final List<String> types = Arrays.stream(ResourceUtils.getResourceTypesArray())
      .limit(ResourceUtils.getNumberOfCountableResourceTypes()).map(ResourceInformation::getName).toList();
  private final Batch batch = new Batch(types.size());
  private final News news;
  private final long key;
  /** As under the CapacityScheduler's default calculator. */
  final boolean enforcesOnlyMemory;
  /** As of the settings that are in force. */
  List<Declared> declared;

  /** It starts paused. */
  Engine(Settings settings, News news) throws IOException, YarnException {
    Library.load();
    this.news = news;
    batch.integer(Batch.VERSION);
    write(settings);
    Answers answers = new Answers(types.size(), Library.open(batch.take())).accepted();
    key = answers.number();
    enforcesOnlyMemory = answers.flag();
    readReport(answers);
  }

  @Override
  public void close() {
    Library.close(key);
  }

  void reload(Settings settings) throws YarnException {
    add(Call.RELOAD, () -> write(settings));
    readReport(cross().accepted());
  }

  /** Throws what {@link #reload} would. */
  void check(Settings settings) throws YarnException {
    add(Call.CHECK, () -> write(settings));
    cross().accepted();
  }

  void declareLabel(String label, boolean isLent) {
    batch.tag(Call.DECLARE_LABEL).text(label).flag(isLent);
  }

  void setPaused(boolean isPaused) {
    batch.tag(Call.PAUSE).flag(isPaused);
  }

  /** Lets the engine act on all that it has been told, and hands on the news. */
  void pass() {
    batch.tag(Call.PASS);
    tell(cross());
  }

  /** As {@link #pass}, and gives the app's headroom after it. */
  Resource passFor(long app) {
    batch.tag(Call.PASS).tag(Call.HEADROOM).number(app);
    return tell(cross()).size();
  }

  void addNode(HostedNode node, List<Running> running) {
    long now = System.currentTimeMillis();
    add(Call.ADD_NODE, () -> batch.number(node.key).text(node.getNodeName()).text(node.getRackName()).text(node.getPartition())
        .size(node.getTotalResource()).pairs(node.attributes())
        .list(running, it -> batch.optional(it.app, batch::number).size(it.container.getAllocatedResource()).texts(it.tags)
            .integer(it.container.getContainer().getPriority().getPriority())
            .number(Math.max(0, now - it.container.getCreationTime())).flag(it.container.isAMContainer())));
  }

  void removeNode(long node) {
    batch.tag(Call.REMOVE_NODE).number(node);
  }

  void setLabel(HostedNode node) {
    batch.tag(Call.SET_LABEL).number(node.key).text(node.getPartition());
  }

  void setAttributes(HostedNode node) {
    add(Call.SET_ATTRIBUTES, () -> batch.number(node.key).pairs(node.attributes()));
  }

  void resizeNode(long node, Resource size) {
    add(Call.RESIZE_NODE, () -> batch.number(node).size(size));
  }

  void drainNode(long node, boolean isDraining) {
    batch.tag(Call.DRAIN_NODE).number(node).flag(isDraining);
  }

  void report(long node, ResourceUtilization ofNode, ResourceUtilization ofContainers) {
    add(Call.REPORT, () -> {
      batch.number(node);
      write(ofNode);
      batch.optional(ofContainers, this::write);
    });
  }

  Utilization utilization() {
    batch.tag(Call.UTILIZATION);
    Answers answers = cross();
    return new Utilization(answers.number(), answers.fraction(), answers.fraction());
  }

  Standing preview(Submission app) throws YarnException {
    add(Call.PREVIEW, () -> app.writeTo(batch));
    return new Standing(cross().accepted());
  }

  Standing submit(long key, Submission app) throws YarnException {
    add(Call.SUBMIT, () -> app.writeTo(batch.number(key)));
    return new Standing(cross().accepted());
  }

  void finish(long app) {
    batch.tag(Call.FINISH).number(app);
  }

  Standing move(long app, String queue) throws YarnException {
    batch.tag(Call.MOVE_APP).number(app).text(queue);
    return new Standing(cross().accepted());
  }

  Standing setPriority(long app, int priority) throws YarnException {
    batch.tag(Call.SET_PRIORITY).number(app).integer(priority);
    return new Standing(cross().accepted());
  }

  void askForMaster(long app, String label, MasterPlaces places) {
    add(Call.ASK_FOR_MASTER, () -> batch.number(app).text(label).texts(places.barred).texts(places.preferred)
        .flag(places.relaxes));
  }

  void endAttempt(long app) {
    batch.tag(Call.END_ATTEMPT).number(app);
  }

  void setBlacklist(long app, Collection<String> places) {
    add(Call.SET_BLACKLIST, () -> batch.number(app).texts(places));
  }

  /** Applies all of the requests or none, and gives what each key now wants, or null for nothing. */
  void ask(long app, List<Request> requests, BiConsumer<Ask.Key, Ask.Wanted> changed) throws YarnException {
    add(Call.ASK, () -> batch.number(app).list(requests, it -> it.writeTo(batch)));
    Answers answers = cross().accepted();
    for (int left = answers.integer(); left > 0; left--) {
      var ask = new Ask.Key(answers.integer(), answers.number());
      int count = answers.integer();
      changed.accept(ask, count == 0 ? null : new Ask.Wanted(count, answers.size()));
    }
  }

  void askAgain(long app, Ask.Key ask, long node) {
    batch.tag(Call.ASK_AGAIN).number(app).integer(ask.priority()).number(ask.requestId()).number(node);
  }

  void release(long container) {
    batch.tag(Call.RELEASE).number(container);
  }

  void resize(long container, Resource size) throws YarnException {
    add(Call.RESIZE, () -> batch.number(container).size(size));
    cross().accepted();
  }

  void promote(long app, long ticket, HostedNode node, RMContainer container) throws YarnException {
    add(Call.PROMOTE, () -> batch.number(app).number(ticket).number(node.key).size(container.getAllocatedResource())
        .integer(container.getContainer().getPriority().getPriority()).text(node.getPartition()));
    cross().accepted();
  }

  void cancelPromotion(long app, long ticket) {
    batch.tag(Call.CANCEL_PROMOTION).number(app).number(ticket);
  }

  /** Each queue in each partition. */
  List<Figures> figures() {
    batch.tag(Call.FIGURES);
    Answers in = cross();
    return in.list(() -> new Figures(in.text(), in.text(), in.flag(), in.flag(), in.integer(), in.integer(), in.integer(),
        in.integer(), in.integer(), in.size(), in.size(), in.size(), in.size(), in.size(), in.size(), in.size(), in.size(),
        in.size(), in.list(() -> new Figures.User(in.text(), in.integer(), in.integer(), in.size(), in.size(), in.size(),
        in.size(), in.size()))));
  }

  /** By the key of each app that waits. */
  List<Map.Entry<Long, String>> whyAllPending() {
    batch.tag(Call.WHY_ALL_PENDING);
    Answers in = cross();
    return in.list(() -> Map.entry(in.number(), in.text()));
  }

  String whyPending(long app) {
    batch.tag(Call.WHY_PENDING).number(app);
    return cross().text();
  }

  QueueTerms queue(String name) throws YarnException {
    batch.tag(Call.QUEUE).text(name);
    return new QueueTerms(cross().accepted());
  }

  /** Null if no mapping or placement rule applies. */
  String queueByRules(Submission app) throws YarnException {
    add(Call.QUEUE_BY_RULES, () -> app.writeTo(batch));
    String path = cross().accepted().text();
    return path.isEmpty() ? null : path;
  }

  /** For a call that reads YARN's records, in which any field can be missing. */
  private void add(Call call, Runnable writeArguments) {
    batch.whole(() -> {
      batch.tag(call);
      writeArguments.run();
    });
  }

  private Answers cross() {
    return new Answers(types.size(), Library.exchange(key, batch.take()));
  }

  private Answers tell(Answers in) {
    while (true) {
      switch (in.tag(KINDS)) {
        case COMPLAINT -> LOG.warn(in.text());
        case WORKER -> news.workers(readWorkers(in));
        case MASTER -> news.master(in.number(), in.number(), in.number());
        case ADOPTED -> news.adopted(in.number(), in.number(), in.integer());
        case WARNED -> news.warned(in.number(), in.number(), true);
        case SPARED -> news.warned(in.number(), in.number(), false);
        case PREEMPTED -> news.preempted(in.number(), in.number());
        case GANG_STARTED -> news.gangStarted(in.number());
        case RESIZED -> news.resized(in.number(), in.number(), in.size());
        case NOT_RESIZED -> news.notResized(in.number(), in.text());
        case PROMOTED -> news.promoted(in.number(), in.number(), in.number(), in.number());
        case END -> {
          return in;
        }
      }
    }
  }

  /** This one and those right after it, but no more than stay in the processor's cache together. */
  private static List<Worker> readWorkers(Answers in) {
    List<Worker> workers = new ArrayList<>();
    do {
      workers.add(new Worker(in.number(), in.number(), in.number(), new Ask.Key(in.integer(), in.number()), in.tag(LOCALITIES),
          in.tag(LOCALITIES)));
    } while (workers.size() < WORKERS_AT_ONCE && in.skip(NewsKind.WORKER));
    return workers;
  }

  private void write(Settings settings) {
    batch.texts(types).list(settings.properties(), it -> batch.text(it.file()).text(it.key()).text(it.value()))
        .optional(settings.allocations(), file -> batch.text(file.name()).bytes(file.bytes()));
  }

  private void readReport(Answers in) {
    in.texts().forEach(LOG::warn);
    declared = new ArrayList<>();
    for (int left = in.integer(); left > 0; left--) {
      declared.add(new Declared(in.text(), in.flag() ? in.text() : null, in.flag() ? in.text() : null));
    }
  }

  private void write(ResourceUtilization record) {
    batch.integer(record.getPhysicalMemory()).integer(record.getVirtualMemory()).fraction(record.getCPU())
        .list(record.getCustomResources().entrySet(), it -> batch.text(it.getKey()).fraction(it.getValue()));
  }
}
