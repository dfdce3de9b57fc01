package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerReport;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** An app of ann's on real NodeManagers, with {@link Master} as its master and shell scripts as its workers. */
final class Job {
  final ApplicationId id;
  private final Cluster cluster;
  private final Path folder;

  /** Each worker leaves a file, notes how many run with it, and then runs the command. */
  Job(Cluster cluster, String queue, int workers, String command) throws Exception {
    this.cluster = cluster;
    folder = Files.createTempDirectory(cluster.folder, "job");
    Path script = Files.writeString(folder.resolve("worker"), String.join("\n", "cd " + folder,
        "touch $CONTAINER_ID.running", "ls *.running | wc -l >> counts", "touch $CONTAINER_ID.started", command,
        "rm $CONTAINER_ID.running"));
    String master = String.join(" ", String.join(" ", java()), Master.class.getName(),
        cluster.conf.get(YarnConfiguration.RM_SCHEDULER_ADDRESS), String.valueOf(workers), "'sh -e " + script + "'",
        "> " + folder.resolve("master.log") + " 2>&1");
    id = cluster.submit("ann", queue, Cluster.managed(gb(1)).andThen(app -> {
      app.getAMContainerSpec().setCommands(List.of(master));
      app.getAMContainerSpec().setEnvironment(Map.of("CLASSPATH", classPath(cluster)));
    }));
  }

  static List<String> java() {
    return List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-Xmx256m",
        "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "--add-opens=java.base/java.lang=ALL-UNNAMED");
  }

  static String classPath(Cluster cluster) {
    return cluster.folder + File.pathSeparator + System.getProperty("java.class.path");
  }

  /** A command that ends once the file is there, or the test is over. */
  static String waitFor(Path file) {
    return "until [ -e " + file + " ] || [ ! -d " + file.getParent() + " ]; do sleep 0.2; done";
  }

  /** In its first attempt. */
  void awaitSuccess() throws Exception {
    await(true, () -> cluster.report(id).getYarnApplicationState().compareTo(YarnApplicationState.FINISHED) >= 0);
    ApplicationReport report = cluster.report(id);
    assertEquals(FinalApplicationStatus.SUCCEEDED, report.getFinalApplicationStatus(),
        report.getDiagnostics() + Files.readString(folder.resolve("master.log")));
    assertEquals(1, report.getCurrentApplicationAttemptId().getAttemptId());
    assertFalse(report.isUnmanagedApp());
  }

  Set<ContainerId> containers() throws Exception {
    return cluster.client().getContainers(cluster.report(id).getCurrentApplicationAttemptId()).stream()
        .map(ContainerReport::getContainerId).collect(Collectors.toSet());
  }

  long started() throws IOException {
    try (var files = Files.list(folder)) {
      return files.filter(it -> it.toString().endsWith(".started")).count();
    }
  }

  int mostWorkersAtOnce() throws IOException {
    return Files.readAllLines(folder.resolve("counts")).stream().mapToInt(it -> Integer.parseInt(it.trim())).max().orElse(0);
  }
}
