package allotter.yarn.scheduler;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import net.bytebuddy.jar.asm.ClassReader;
import org.apache.hadoop.util.VersionInfo;
import org.apache.hadoop.yarn.server.resourcemanager.MockRM;

/**
 * Runs the ResourceManager's tests from Hadoop's tests jar on our schedulers, and finds the cause of each failure:
 * {@code CAUSES OUT PATTERN}. It fails if one has none.
 */
final class HadoopSuite {
  /** They test a stock scheduler's own classes, its monitors and its reservation system. */
  private static final Pattern OF_STOCK =
      Pattern.compile("/scheduler/(capacity|fair|fifo)/|/monitor/|/reservation/|/fairscheduler/");
  private static final String CASTS = "It casts to a stock scheduler";
  /** The tests mostly wait. */
  private static final int JVMS = 6;

  /** By a pattern for the tests' names. */
  private final Map<String, String> knownCauses = new LinkedHashMap<>();

  public static void main(String[] arguments) throws Exception {
    var suite = new HadoopSuite();
    Files.readAllLines(Path.of(arguments[0])).stream().filter(line -> !line.startsWith("#")).map(line -> line.split("\t"))
        .forEach(fields -> suite.knownCauses.put(fields[0], fields[1]));
    var pool = Executors.newFixedThreadPool(JVMS);
    Map<String, String> outcomes = new TreeMap<>();
    List<String> classes = classes(arguments[2]);
    if (!arguments[2].isEmpty()) {
      // Each class has a JVM of its own, so the outcomes of the others still stand.
      Files.readAllLines(Path.of(arguments[1])).stream().filter(line -> !line.startsWith("#")).map(line -> line.split("\t"))
          .filter(fields -> classes.stream().noneMatch(it -> it.endsWith("." + fields[0].split("\\.")[0])))
          .forEach(fields -> outcomes.put(fields[0], fields[1]));
    }
    var runs = classes.stream().map(it -> pool.submit(() -> suite.judge(it))).toList();
    for (Future<Map<String, String>> ofClass : runs) {
      outcomes.putAll(ofClass.get());
    }
    pool.shutdown();
    Files.write(Path.of(arguments[1]),
        Stream.concat(Stream.of("# allotter-hadoop-tests 1", "# Hadoop " + VersionInfo.getVersion()),
        outcomes.entrySet().stream().map(it -> it.getKey() + "\t" + it.getValue())).toList());
    outcomes.values().stream().collect(Collectors.groupingBy(it -> it, TreeMap::new, Collectors.counting()))
        .forEach((outcome, count) -> System.out.println(count + "\t" + outcome));
    System.exit(outcomes.isEmpty() || outcomes.values().stream().anyMatch(it -> it.startsWith("UNKNOWN")) ? 1 : 0);
  }

  /** Those that name a ResourceManager, themselves or in a class that they extend. */
  private static List<String> classes(String pattern) throws Exception {
    try (var jar = new ZipFile(new File(MockRM.class.getProtectionDomain().getCodeSource().getLocation().toURI()))) {
      List<String> names = new ArrayList<>();
      for (String entry : jar.stream().map(ZipEntry::getName).filter(it -> it.matches(".*/Test\\w+\\.class")).toList()) {
        String name = entry.replace(".class", "").replace('/', '.');
        if (!OF_STOCK.matcher(entry).find() && Pattern.compile(pattern).matcher(name).find() && namesManager(jar, entry)) {
          names.add(name);
        }
      }
      return names;
    }
  }

  private static boolean namesManager(ZipFile jar, String entry) throws IOException {
    if (jar.getEntry(entry) == null) {
      return false;
    }
    byte[] bytes = jar.getInputStream(jar.getEntry(entry)).readAllBytes();
    String text = new String(bytes, StandardCharsets.ISO_8859_1);
    return text.contains("/MockRM") || text.contains("resourcemanager/ResourceManager")
        || namesManager(jar, new ClassReader(bytes).getSuperName() + ".class");
  }

  /** The outcome of each test of the class that ran on our scheduler. */
  private Map<String, String> judge(String type) throws Exception {
    Map<String, String> outcomes = new TreeMap<>();
    List<HadoopTest> failed = new ArrayList<>();
    for (HadoopTest test : run(type, Swap.Mode.OURS, List.of(type))) {
      if (test.hasSwapped() && (test.failure().isEmpty() || test.castsToStock())) {
        outcomes.put(test.name(), test.failure().isEmpty() ? "Passes" : CASTS);
      } else if (test.hasSwapped()) {
        String known = knownCauses.keySet().stream().filter(test.name()::matches).findFirst().map(knownCauses::get).orElse(null);
        outcomes.put(test.name(), Objects.requireNonNullElse(known, "UNKNOWN: " + test.failure()));
        if (known == null) {
          failed.add(test);
        }
      }
    }
    for (HadoopTest again : run(type, Swap.Mode.ON_HEARTBEATS, failed.stream().map(HadoopTest::id).toList())) {
      if (again.failure().isEmpty() || again.castsToStock()) {
        outcomes.put(again.name(), again.castsToStock()
            ? CASTS : "It expects grants only on a heartbeat's node, and passes if ours waits for that");
        failed.removeIf(test -> test.id().equals(again.id()));
      }
    }
    // The stock scheduler's run has only the failed tests too.
    for (HadoopTest again : run(type, Swap.Mode.OURS, failed.stream().map(HadoopTest::id).toList())) {
      if (again.failure().isEmpty()) {
        outcomes.put(again.name(), "It passes without the other tests of its class");
        failed.removeIf(test -> test.id().equals(again.id()));
      }
    }
    for (HadoopTest again : run(type, Swap.Mode.STOCK, failed.stream().map(HadoopTest::id).toList())) {
      if (!again.failure().isEmpty()) {
        outcomes.put(again.name(), "It fails on the stock scheduler too");
      }
    }
    System.err.println(type + ": " + outcomes.size());
    return outcomes;
  }

  /** In a JVM and a network of its own, since the tests listen on fixed ports and name made-up hosts. */
  private static List<HadoopTest> run(String type, Swap.Mode mode, List<String> selectors) throws Exception {
    if (selectors.isEmpty()) {
      return List.of();
    }
    Path folder = Files.createTempDirectory(Files.createDirectories(Path.of("runs")),
        type.substring(type.lastIndexOf('.') + 1) + "." + mode + ".").toAbsolutePath();
    Files.createDirectories(folder.resolve("target/test-dir"));
    List<String> command = new ArrayList<>(List.of("unshare", "--map-root-user", "--net", "sh", "-c",
        "ip link set lo up && exec \"$@\"", "sh"));
    command.addAll(Job.java());
    command.addAll(List.of("-Xmx2g", "-Djdk.attach.allowAttachSelf", "-Dtest.build.data=" + folder.resolve("target/test-dir"),
        "-Djava.io.tmpdir=" + folder.resolve("target"),
        // Tests write configuration files into the class path's first folder.
        "-cp", folder + File.pathSeparator + System.getProperty("java.class.path"),
        HadoopTest.class.getName(), mode.name(), "ends.tsv"));
    command.addAll(selectors);
    Process jvm = new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true)
        .redirectOutput(folder.resolve("log").toFile()).start();
    boolean hasEnded = jvm.waitFor(20, TimeUnit.MINUTES) && jvm.exitValue() == 0;
    jvm.destroyForcibly();
    List<HadoopTest> ends = new ArrayList<>(Files.readAllLines(folder.resolve("ends.tsv")).stream().map(HadoopTest::parse)
        .toList());
    if (!hasEnded && mode == Swap.Mode.OURS) {
      ends.add(new HadoopTest(type, type.substring(type.lastIndexOf('.') + 1), true, "its JVM did not finish"));
    }
    return ends;
  }
}
