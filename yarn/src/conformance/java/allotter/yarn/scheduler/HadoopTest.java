package allotter.yarn.scheduler;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** One of Hadoop's tests, as it ended. The failure is empty if it passed. */
record HadoopTest(String id, String name, boolean hasSwapped, String failure) {
  /** Runs a class, or the tests with these unique ids, in this JVM: {@code MODE FILE SELECTOR...}. */
  public static void main(String[] arguments) throws IOException {
    Swap.install(Swap.Mode.valueOf(arguments[0]));
    List<DiscoverySelector> selectors = Stream.of(arguments).skip(2)
        .<DiscoverySelector>map(it -> it.startsWith("[")
        ? DiscoverySelectors.selectUniqueId(it) : DiscoverySelectors.selectClass(it)).toList();
    var request = LauncherDiscoveryRequestBuilder.request().selectors(selectors)
        .configurationParameter("junit.jupiter.execution.timeout.default", "1m")
        // Some tests swallow the interrupt of a timeout.
        .configurationParameter("junit.jupiter.execution.timeout.thread.mode.default", "SEPARATE_THREAD").build();
    try (var out = new PrintStream(arguments[1], StandardCharsets.UTF_8)) {
      LauncherFactory.create().execute(request, new Recorder(out));
    }
    // Hadoop's tests leave threads and shutdown hooks behind.
    Runtime.getRuntime().halt(0);
  }

  static HadoopTest parse(String line) {
    String[] fields = line.split("\t", -1);
    return new HadoopTest(fields[0], fields[1], Boolean.parseBoolean(fields[2]), fields[3]);
  }

  boolean castsToStock() {
    return failure.matches(".*allotter[\\w.]+ cannot be cast to class org.apache.hadoop.*");
  }

  private static final class Recorder implements TestExecutionListener {
    private final PrintStream out;
    /** Whether the class has made its ResourceManager before its first test. */
    private Boolean isShared;
    private final ScheduledExecutorService clock = Executors.newSingleThreadScheduledExecutor();
    private Future<?> watchdog = CompletableFuture.completedFuture(null);

    Recorder(PrintStream out) {
      this.out = out;
    }

    @Override
    public void executionStarted(TestIdentifier test) {
      if (test.isTest()) {
        isShared = Objects.requireNonNullElse(isShared, Swap.hasSwapped);
        // Some tests give themselves ten minutes to wait for what will not come.
        watchdog = clock.schedule(() -> Thread.getAllStackTraces().keySet().stream()
            .filter(it -> it.getName().startsWith("junit-timeout-thread")).forEach(Thread::interrupt), 1, TimeUnit.MINUTES);
      }
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
      watchdog.cancel(false);
      // A class that fails before its tests counts as one.
      if (test.isTest() && result.getStatus() != TestExecutionResult.Status.ABORTED
          || result.getStatus() == TestExecutionResult.Status.FAILED) {
        result.getThrowable().ifPresent(Throwable::printStackTrace);
        String name = test.getUniqueId().replaceAll("\\[engine:[^]]*]/\\[class:[\\w.]*\\.|\\([^)]*\\)|]", "")
            .replaceAll("/\\[[\\w-]+:", ".");
        out.println(String.join("\t", test.getUniqueId(), name, String.valueOf(Swap.hasSwapped),
            result.getThrowable().map(Recorder::describe).orElse("")));
        out.flush();
      }
      Swap.hasSwapped = Boolean.TRUE.equals(isShared);
    }

    private static String describe(Throwable failure) {
      String where = Stream.of(failure.getStackTrace()).filter(it -> it.getClassName().matches("org.apache.hadoop.*Test.*"))
          .findFirst().map(it -> " at " + it.getFileName() + ":" + it.getLineNumber()).orElse("");
      return ExceptionUtils.getRootCauseMessage(failure).replaceAll("\\s+", " ") + where;
    }
  }
}
