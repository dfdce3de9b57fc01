package allotter.yarn.scheduler.web;

import com.google.inject.Inject;
import java.security.PrivilegedExceptionAction;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationsRequest;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationResourceUsageReport;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.exceptions.YarnRuntimeException;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.MetricsOverviewTable;
import org.apache.hadoop.yarn.util.resource.Resources;
import org.apache.hadoop.yarn.webapp.hamlet2.Hamlet;
import org.apache.hadoop.yarn.webapp.view.HtmlBlock;

/** The queues, their usage against their shares, and why each app waits. Hamlet escapes all text. */
public final class SchedulerBlock extends HtmlBlock {
  private final ResourceManager manager;

  @Inject
  SchedulerBlock(ResourceManager manager, ViewContext context) {
    super(context);
    this.manager = manager;
  }

  @Override
  protected void render(Block html) {
    var source = (Source) manager.getResourceScheduler();
    QueueView root = source.queueTree();
    html.__(MetricsOverviewTable.class);
    root.byLabel().forEach((label, whole) -> {
      html.h2(label.isEmpty() ? "Queues" : "Queues on the nodes with the label " + label);
      var rows = table(html, "Queue", "Part of the nodes", "Used", root.capacity() == null ? "Fair share" : "Guarantee",
          "Maximum", "Pending", "Apps, on any node");
      addQueue(rows, root, label, whole.guarantee());
      rows.__().__();
    });
    html.p().__("A bar is the type of which the queue uses the largest part. The black line is its share of that type.").__();

    html.h2("Apps that wait");
    Map<ApplicationId, String> reasons = source.reasons();
    var rows = table(html, "App", "Name", "User", "Queue", "Why");
    for (ApplicationReport app : visibleApps()) {
      String id = app.getApplicationId().toString();
      // The ResourceManager blanks the usage for a caller who may not view the app.
      ApplicationResourceUsageReport usage = app.getApplicationResourceUsageReport();
      boolean mayView = usage != null && usage.getNumUsedContainers() >= 0;
      if (reasons.containsKey(app.getApplicationId())) {
        rows.tr().td().a(url("app", id), id).__().td(app.getName()).td(app.getUser()).td(app.getQueue())
            .td(mayView ? reasons.get(app.getApplicationId()) : "N/A").__();
      }
    }
    rows.__().__();
  }

  private static Hamlet.TBODY<Hamlet.TABLE<Hamlet>> table(Block html, String... columns) {
    var head = html.table(".allotter").thead().tr();
    Stream.of(columns).forEach(head::th);
    return head.__().__().tbody();
  }

  private static void addQueue(Hamlet.TBODY<?> rows, QueueView queue, String label, Resource whole) {
    Figures it = queue.byLabel().get(label);
    Resource share = queue.capacity() == null ? it.share() : it.guarantee();
    int type = IntStream.range(0, whole.getResources().length).boxed()
        .filter(at -> at == 0 || share.getResourceInformation(at).getValue() > 0)
        .max(Comparator.comparingDouble(at -> percent(it.used(), whole, at))).orElseThrow();
    double used = percent(it.used(), whole, type);
    double due = percent(share, whole, type);
    long depth = it.path().chars().filter(letter -> letter == '.').count();
    var row = rows.tr().td().$style("padding-left: " + (0.8 + 1.5 * depth) + "em").$title(it.path()).__(queue.name()).__();
    row.td().div(".whole").div(used > due ? ".over" : ".used").$style(width(used)).__("").__()
        .div(".share").$style(width(due)).__("").__().__().__();
    row.td(show(it.used())).td(show(share)).td(show(Resources.componentwiseMin(it.max(), whole))).td(show(it.pending()))
        .td(it.activeApps() + " active, " + (it.inactiveApps() + it.heldBackApps()) + " held back").__();
    queue.children().forEach(child -> addQueue(rows, child, label, whole));
  }

  /** As the list of apps has them for this caller. */
  private List<ApplicationReport> visibleApps() {
    var request = GetApplicationsRequest.newInstance(EnumSet.of(YarnApplicationState.ACCEPTED, YarnApplicationState.RUNNING));
    PrivilegedExceptionAction<List<ApplicationReport>> list = () -> manager.getClientRMService().getApplications(request)
        .getApplicationList();
    try {
      UserGroupInformation caller = getCallerUGI();
      return (caller == null ? list.run() : caller.doAs(list))
          .stream().sorted(Comparator.comparing(ApplicationReport::getApplicationId)).toList();
    } catch (Exception error) {
      throw new YarnRuntimeException(error);
    }
  }

  private static double percent(Resource part, Resource whole, int type) {
    return 100.0 * part.getResourceInformation(type).getValue() / Math.max(1, whole.getResourceInformation(type).getValue());
  }

  private static String width(double percent) {
    return "width: " + Math.min(100, Math.round(percent)) + "%";
  }

  private static String show(Resource amounts) {
    String shown = Stream.of(amounts.getResources()).filter(it -> it.getValue() > 0)
        .map(it -> String.format(Locale.ROOT, "%,d %s", it.getValue(), it.getName().equals(ResourceInformation.MEMORY_URI)
        ? "MB" : it.getName()))
        .collect(Collectors.joining(", "));
    return shown.isEmpty() ? "none" : shown;
  }
}
