package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.await;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;

/** Hadoop's word count and its distributed shell, each as its own client, on real NodeManagers. */
class ForeignApps {
  private static final String SHELL = "org.apache.hadoop.yarn.applications.distributedshell.";

  @TempDir
  Path folder;

  public static void main(String[] arguments) {
    var listener = new SummaryGeneratingListener();
    LauncherFactory.create().execute(
        LauncherDiscoveryRequestBuilder.request().selectors(DiscoverySelectors.selectClass(ForeignApps.class)).build(), listener);
    var summary = listener.getSummary();
    summary.printFailuresTo(new PrintWriter(System.out, true), 10);
    System.out.println(summary.getTestsSucceededCount() + " of " + summary.getTestsFoundCount() + " passed");
    System.exit(summary.getTestsFoundCount() > 0 && summary.getTestsSucceededCount() == summary.getTestsFoundCount() ? 0 : 1);
  }

  @ParameterizedTest
  @EnumSource(value = Scheduler.class, names = {"ALLOTTER_FAIR", "ALLOTTER_CAPACITY"})
  void wordCountGivesTheRightCounts(Scheduler scheduler) throws Exception {
    Path input = Files.createDirectory(folder.resolve("in"));
    Map<String, Integer> counts = new TreeMap<>();
    for (int file = 1; file <= 4; file++) {
      int step = file;
      List<String> words = IntStream.range(0, 1000).mapToObj(at -> "w" + at * step % 37).toList();
      words.forEach(word -> counts.merge(word, 1, Integer::sum));
      Files.write(input.resolve("part" + file), words);
    }
    var files = new Cluster(folder, scheduler).writeTwoLeaves().set("yarn.nodemanager.aux-services=mapreduce_shuffle",
        "yarn.nodemanager.aux-services.mapreduce_shuffle.class=org.apache.hadoop.mapred.ShuffleHandler",
        "mapreduce.shuffle.port=0");
    try (var cluster = files.startReal(2, 2)) {
      String java = "-Xmx512m -XX:TieredStopAtLevel=1 --add-opens=java.base/java.lang=ALL-UNNAMED";
      cluster.write("mapred-site.xml", "mapreduce.framework.name=yarn", "mapreduce.job.queuename=a", "mapreduce.job.reduces=2",
          "yarn.app.mapreduce.am.resource.mb=1024", "yarn.app.mapreduce.am.staging-dir=" + folder.resolve("staging"),
          "yarn.app.mapreduce.am.command-opts=" + java, "mapreduce.map.java.opts=" + java, "mapreduce.reduce.java.opts=" + java,
          "mapreduce.application.classpath=" + Job.classPath(cluster));
      runClient(cluster, "org.apache.hadoop.examples.ExampleDriver", "wordcount", input.toString(), folder.resolve("out")
          .toString());
      await(7L, () -> cluster.context().getScheduler().getRootQueueMetrics().getAggregateAllocatedContainers());
    }
    List<String> lines = new ArrayList<>(Files.readAllLines(folder.resolve("out/part-r-00000")));
    lines.addAll(Files.readAllLines(folder.resolve("out/part-r-00001")));
    assertEquals(counts.entrySet().stream().map(it -> it.getKey() + "\t" + it.getValue()).sorted().toList(),
        lines.stream().sorted().toList());
  }

  @ParameterizedTest
  @ValueSource(strings = {"scheduler", "placement-processor"})
  void theShellsPlacementSpecKeepsItsContainersApart(String handler) throws Exception {
    var files = new Cluster(folder, Scheduler.ALLOTTER_CAPACITY)
        .writeTwoLeaves().set(YarnConfiguration.RM_PLACEMENT_CONSTRAINTS_HANDLER + "=" + handler);
    try (var cluster = files.startReal(1, 16).startNodeManagers(2, 2)) {
      // Each waits for the others, so that all three run at once.
      runShell(cluster, "echo $NM_PORT >> ports; until [ $(wc -l < ports) = 3 ]; do sleep 0.2; done", "-placement_spec",
          "zk(3),NOTIN,NODE,zk");
    }
    assertEquals(3, Set.copyOf(Files.readAllLines(folder.resolve("ports"))).size());
  }

  @Test
  void theShellPromotesItsOpportunisticContainers() throws Exception {
    var files = new Cluster(folder, Scheduler.ALLOTTER_FAIR).writeTwoLeaves().set(Cluster.AUTOCORRECT + "=false",
        "yarn.resourcemanager.opportunistic-container-allocation.enabled=true",
        "yarn.nodemanager.opportunistic-containers-max-queue-length=5");
    try (var cluster = files.startReal(2, 2)) {
      var client = CompletableFuture.runAsync(() ->
          assertDoesNotThrow(() -> runShell(cluster, Job.waitFor(folder.resolve("go")), "-num_containers", "2",
          "-container_type", "OPPORTUNISTIC", "-promote_opportunistic_after_start")));
      // The queue counts only guaranteed containers: the master, and each worker once it is promoted.
      await(3L, () -> cluster.statistics("a").getAllocatedContainers());
      await(List.of(0, 1, 1), () -> cluster.context().getScheduler().getAppsInQueue("a").stream()
          .flatMap(app -> cluster.context().getScheduler().getSchedulerAppInfo(app).getLiveContainers().stream())
          .map(it -> it.getContainer().getVersion()).sorted().toList());
      Files.createFile(folder.resolve("go"));
      client.get();
      await(0L, () -> cluster.statistics("a").getAllocatedContainers());
    }
  }

  private void runShell(Cluster cluster, String script, String... options) throws Exception {
    Path file = Files.writeString(folder.resolve("worker"), "cd " + folder + "\n" + script);
    String jar = Path.of(Class.forName(SHELL + "Client").getProtectionDomain().getCodeSource().getLocation().toURI()).toString();
    runClient(cluster, Stream.concat(Stream.of(SHELL + "Client", "-jar", jar, "-queue", "a", "-master_memory", "512",
        "-shell_command", "sh " + file),
        Stream.of(options)).toArray(String[]::new));
  }

  /** It must succeed. */
  private void runClient(Cluster cluster, String... arguments) throws Exception {
    List<String> site = new ArrayList<>(List.of("yarn.application.classpath=" + Job.classPath(cluster)));
    Cluster.SERVICES.stream().map(it -> "yarn.resourcemanager." + it + "address")
        .forEach(key -> site.add(key + "=" + cluster.conf.get(key)));
    cluster.write("yarn-site.xml", site.toArray(String[]::new));
    List<String> command = new ArrayList<>(Job.java());
    command.addAll(List.of("-cp", Job.classPath(cluster)));
    command.addAll(List.of(arguments));
    Path log = folder.resolve("client.log");
    Process client = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    boolean hasEnded = client.waitFor(5, TimeUnit.MINUTES);
    client.destroyForcibly();
    assertTrue(hasEnded && client.exitValue() == 0, Files.readString(log));
    assertEquals(List.of(FinalApplicationStatus.SUCCEEDED),
        cluster.client().getApplications().stream().map(ApplicationReport::getFinalApplicationStatus).toList());
  }
}
