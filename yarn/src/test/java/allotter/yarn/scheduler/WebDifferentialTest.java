package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.await;
import static allotter.yarn.scheduler.Cluster.gb;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import java.io.StringReader;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.w3c.dom.Element;
import org.w3c.dom.Node;
import org.xml.sax.InputSource;

/** {@code /ws/v1/cluster/scheduler} field by field, and the scheduler's page in a browser. */
class WebDifferentialTest {
  /** Fields that are left out of the comparison. The manual gives the reason for each. */
  private static final Pattern OWN =
      Pattern.compile(String.join("|", "/health/", "/resourceInformation\\[.*imumAllocation$", "\\[root.p.b\\]/amMaxResources",
      "/(amLimit|userAmLimit|AMResourceLimit|userAMResourceLimit)/", "/user\\[\\w+\\]/(.*/pending/|numPendingApplications)"));
  private static final List<String> NAMES = List.of("queueName", "partitionName", "username", "name", "accessType",
      "resourceName");

  @TempDir
  Path folder;

  @ParameterizedTest
  @EnumSource(value = Scheduler.class, names = {"ALLOTTER_FAIR", "ALLOTTER_CAPACITY"})
  void theReplyHasTheStockSchedulersFieldsAndValues(Scheduler ours) throws Exception {
    Map<String, String> expected = fieldsOn(ours.stock());
    Map<String, String> actual = fieldsOn(ours);
    assertTrue(expected.size() > 1000, "only " + expected.size() + " fields");
    assertEquals("", String.join("\n", differences(expected, actual)));

    String field = expected.keySet().stream().filter(it -> it.endsWith("/allocatedContainers")).findAny().orElseThrow();
    actual.put(field, "77");
    assertEquals(1, differences(expected, actual).size());
  }

  @Test
  void thePageShowsTheTreeAndWhyAppsWaitAndKeepsNamesAsText() throws Exception {
    String hostile = "<img src=x onerror=\"document.title='ran'\">";
    String queues = "<queue name='p'><queue name='a'><maxRunningApps>1</maxRunningApps></queue></queue><queue name='b'><weight>3</weight></queue>";
    try (var cluster = Cluster.fair(folder, queues).withWeb().start()) {
      cluster.addNode(gb(8));
      cluster.run("p.a").ask(6, gb(1)).awaitHeld(6);
      cluster.run("b").ask(5, gb(1)).awaitHeld(2);
      cluster.submit("<b>eve", "p.a", Cluster.managed(gb(1)).andThen(it -> it.setApplicationName(hostile)));
      cluster.submit("ann", "<i>q\"", it -> {});
      await(true, () -> cluster.call("GET", "/cluster/scheduler", "text/html", null).body().contains("eve"));

      String page = inBrowser(cluster.page("/cluster/scheduler"));
      for (String text : List.of("title=\"root.p.a\"", "class=\"over\" style=\"width: 75%\"", "6,144 MB", "root.p.a",
          "no node has room",
          "&lt;img src=x", "&lt;b&gt;eve", "&lt;i&gt;q")) {
        assertTrue(page.contains(text), text + " is not in " + page);
      }
      assertFalse(page.contains("<img src=\"x\"") || page.contains("<title>ran") || page.contains("<i>q\"\n"));
      assertTrue(cluster.call("GET", "/ws/v1/cluster/metrics", "application/json", null).body().contains("\"pendingMB\":4096"));
    }
  }

  @Test
  void thePageGivesAReasonOnlyToThoseWhoMayViewTheApp() throws Exception {
    try (var cluster = new Cluster(folder, Scheduler.ALLOTTER_CAPACITY).writeClosedLeaves("ann").withAcls().withWeb().start()) {
      cluster.addNode(gb(1));
      cluster.run("a").ask(2, gb(1)).awaitHeld(1);
      for (String user : List.of("ann", "bob")) {
        String page = cluster.call("GET", "/cluster/scheduler?user.name=" + user, "text/html", null).body();
        assertEquals(user.equals("ann"), page.contains("no node has room"), page);
      }
    }
  }

  private String inBrowser(URI page) throws Exception {
    Path picture = Path.of(System.getProperty("reports"), "scheduler-page.png").toAbsolutePath();
    Process browser = new ProcessBuilder("chromium", "--headless", "--no-sandbox", "--disable-gpu",
        "--disable-background-networking",
        "--user-data-dir=" + folder.resolve("browser"), "--window-size=1500,900", "--screenshot=" + picture, "--dump-dom",
        page.toString())
        .redirectError(ProcessBuilder.Redirect.DISCARD).start();
    String dom = new String(browser.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertEquals(0, browser.waitFor());
    return dom;
  }

  private static List<String> differences(Map<String, String> expected, Map<String, String> actual) {
    return Stream.concat(expected.keySet().stream(), actual.keySet().stream()).distinct().sorted()
        .filter(field -> !OWN.matcher(field).find() && !agree(expected.get(field), actual.get(field)))
        .map(field -> field + ": " + expected.get(field) + " in YARN, and " + actual.get(field)).toList();
  }

  /** Percentages may differ by a float's rounding. */
  private static boolean agree(String a, String b) {
    return Objects.equals(a, b) || a != null && b != null && a.matches("[-\\d]+\\.\\d+") && b.matches("[-\\d]+\\.\\d+")
        && Math.abs(Double.parseDouble(a) - Double.parseDouble(b)) < 0.01;
  }

  private Map<String, String> fieldsOn(Scheduler scheduler) throws Exception {
    var files = new Cluster(Files.createDirectory(folder.resolve(scheduler.name())), scheduler).writeQueues("""
        <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
        <queue name='p'><weight>3</weight><maxResources>24576 mb, 24 vcores</maxResources>
        <queue name='a'><maxRunningApps>2</maxRunningApps><minResources>2048 mb, 2 vcores</minResources></queue>
        <queue name='b'><schedulingPolicy>fifo</schedulingPolicy><allowPreemptionFrom>false</allowPreemptionFrom></queue></queue>
        <queue name='made' type='parent'><maxChildResources>4096 mb, 4 vcores</maxChildResources></queue>""",
        "resource-calculator=" + DominantResourceCalculator.class.getName(), "root.queues=p,made", "root.p.capacity=75",
        "root.made.capacity=25", "root.made.auto-queue-creation-v2.enabled=true",
        "root.made.auto-queue-creation-v2.template.maximum-capacity=50",
        "root.made.maximum-capacity=25", "root.p.maximum-capacity=75", "root.p.queues=a,b", "root.p.a.capacity=1w",
        "root.p.b.capacity=1w",
        "root.p.a.max-parallel-apps=2", "root.p.a.user-limit-factor=2", "root.p.a.ordering-policy=fair",
        "root.p.a.maximum-am-resource-percent=0.5",
        "root.p.b.state=STOPPED", "root.p.b.priority=2", "root.p.b.acl_submit_applications=ann staff",
        "root.p.b.maximum-application-lifetime=90",
        "root.accessible-node-labels.x.capacity=100", "root.p.accessible-node-labels.x.capacity=100",
        "root.made.accessible-node-labels= ",
        "root.p.a.accessible-node-labels.x.capacity=1w");
    files.set("yarn.node-labels.enabled=" + scheduler.isCapacity(), "yarn.scheduler.fair.preemption=true",
        "yarn.scheduler.fair.update-interval-ms=50");
    try (var cluster = files.withWeb().start()) {
      FakeNode node = cluster.addNode(gb(32));
      if (scheduler.isCapacity()) {
        cluster.addLabels("x");
        cluster.label(cluster.addNode(gb(8)), "x");
      }
      Master app = cluster.master(cluster.submit("ann", "root.p.a", Cluster.managed(gb(1))), 1).ask(3, gb(2)).awaitHeld(3);
      if (scheduler.isCapacity()) {
        app.ask(1, ContainerRequest.newBuilder().capability(gb(2)).nodeLabelsExpression("x")).awaitHeld(4);
      }
      cluster.master(cluster.submit("bob", "root.p.a", Cluster.managed(gb(1))), 1);
      cluster.submit("ann", "root.p.a", Cluster.managed(gb(1)));
      cluster.master(cluster.submit("ann", "root.made.m", Cluster.managed(gb(1))), 1).ask(6, gb(1)).awaitHeld(3).beat();
      node.awaitHeartbeats();

      Map<String, String> fields = new TreeMap<>();
      flatten("json", JsonParser.parseString(cluster.call("GET", "/ws/v1/cluster/scheduler", "application/json", null).body()),
          fields);
      String xml = cluster.call("GET", "/ws/v1/cluster/scheduler", "application/xml", null).body();
      flatten("xml", DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(new InputSource(new StringReader(xml)))
          .getDocumentElement(), fields);
      return fields;
    }
  }

  /** An item of a list goes by its name, since the stock schedulers' order is that of a hash table. */
  private static void flatten(String path, JsonElement value, Map<String, String> fields) {
    if (value.isJsonObject()) {
      fields.put(path, "{}");
      value.getAsJsonObject().entrySet().forEach(it -> flatten(path + "/" + it.getKey(), it.getValue(), fields));
    } else if (value.isJsonArray()) {
      fields.put(path, "[]");
      for (JsonElement item : value.getAsJsonArray()) {
        String name = !item.isJsonObject() ? item.getAsString() : NAMES.stream().map(item.getAsJsonObject()::get)
            .filter(Objects::nonNull).findFirst().map(JsonElement::getAsString).orElse("");
        flatten(path + "[" + name + "]", item, fields);
      }
    } else {
      fields.put(path, value.toString());
    }
  }

  private static void flatten(String above, Element element, Map<String, String> fields) {
    List<Element> children = new ArrayList<>();
    for (Node child = element.getFirstChild(); child != null; child = child.getNextSibling()) {
      if (child instanceof Element it) {
        children.add(it);
      }
    }
    String name = children.stream().filter(it -> NAMES.contains(it.getTagName()))
        .findFirst().map(it -> "[" + it.getTextContent() + "]").orElse("");
    String path = above + "/" + element.getTagName() + name;
    fields.merge(path, children.isEmpty() ? element.getTextContent() : element.getAttribute("xsi:type"), String::concat);
    children.forEach(child -> flatten(path, child, fields));
  }
}
