package allotter.yarn.scheduler;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.ResourceSizing;
import org.apache.hadoop.yarn.api.records.SchedulingRequest;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.util.resource.Resources;

/** Turns what an app sends into {@link Request}s, or refuses it. */
final class RequestReader {
  /** As an app's tag or an allocation tag. An allocation tag may go on with a dot and a name. */
  private static final String GANG = "allotter.gang";

  private final RMContext context;
  private final ApplicationId app;
  private final boolean hasLabels;
  private final boolean enforcesOnlyMemory;
  private final Set<String> appTags;
  /** Those of each request that has none of its own, or null. */
  private final Terms ofApp;

  RequestReader(RMContext context, ApplicationId app, boolean hasLabels, boolean enforcesOnlyMemory) {
    this.context = context;
    this.app = app;
    this.hasLabels = hasLabels;
    this.enforcesOnlyMemory = enforcesOnlyMemory;
    appTags = Objects.requireNonNullElse(context.getRMApps().get(app).getApplicationTags(), Set.of());
    ofApp = appTags.contains(GANG) ? new Terms(Set.of(), List.of(), null, GANG, null) : null;
  }

  Request read(ResourceRequest request) throws YarnException {
    if (ofApp != null && !request.getRelaxLocality() && request.getNumContainers() > 0) {
      throw new YarnException("A request of an app with the tag " + GANG + " must relax locality");
    }
    return new Request(keyOf(request.getPriority(), request.getAllocationRequestId()), request.getResourceName(),
        request.getNumContainers(), request.getRelaxLocality(), withVcore(request.getCapability()),
        hasLabels ? request.getNodeLabelExpression() : null, ofApp);
  }

  /** Where only memory counts, the engine leaves vcores alone, and YARN wants at least one. */
  static int unenforcedVcores(Resource asked) {
    return Math.max(asked.getVirtualCores(), 1);
  }

  private Resource withVcore(Resource asked) {
    if (!enforcesOnlyMemory || asked == null || asked.getVirtualCores() == unenforcedVcores(asked)) {
      return asked;
    }
    Resource size = Resources.clone(asked);
    size.setVirtualCores(unenforcedVcores(asked));
    return size;
  }

  Request read(SchedulingRequest request, String defaultLabel) throws YarnException {
    ResourceSizing sizing = request.getResourceSizing();
    if (sizing == null || sizing.getResources() == null || sizing.getNumAllocations() < 0) {
      throw new YarnException("A SchedulingRequest needs a size, and a count that is not negative");
    }
    if (request.getExecutionType() != null && request.getExecutionType().getExecutionType() != ExecutionType.GUARANTEED) {
      throw new YarnException("A SchedulingRequest is for guaranteed containers");
    }
    Set<String> tags = Set.copyOf(request.getAllocationTags());
    Set<String> labels = new TreeSet<>();
    // With those that the master gave for these tags as it registered.
    Rule rule = Rule.of(context.getPlacementConstraintManager()
        .getMultilevelConstraint(app, tags, request.getPlacementConstraint()), labels);
    if (labels.size() > 1) {
      throw new YarnException("A SchedulingRequest can name one node partition, and not " + labels);
    }
    String label = labels.stream().findAny().orElse(defaultLabel);
    if (!hasLabels && !label.isEmpty()) {
      throw new YarnException("Fair queues have no node partitions, so none can be asked for: " + label);
    }
    return new Request(keyOf(request.getPriority(), request.getAllocationRequestId()), ResourceRequest.ANY,
        sizing.getNumAllocations(), true, withVcore(sizing.getResources()), hasLabels ? label : null,
        new Terms(tags, counted(tags), rule, gangOf(tags), request));
  }

  /** Each tag also counts within this app's id, and within each of the app's tags. */
  List<String> counted(Set<String> tags) {
    List<String> all = new ArrayList<>();
    for (String tag : new TreeSet<>(tags)) {
      all.add(tag);
      all.add(Rule.inNamespace("app-id/" + app, tag));
      appTags.stream().sorted().forEach(appTag -> all.add(Rule.inNamespace("app-tag/" + appTag, tag)));
    }
    return all;
  }

  private String gangOf(Set<String> tags) throws YarnException {
    List<String> gangs = tags.stream().filter(tag -> (tag + ".").startsWith(GANG + ".")).sorted().toList();
    if (gangs.size() > 1) {
      throw new YarnException("A request can be of one gang, and not of " + gangs);
    }
    return gangs.isEmpty() ? ofApp == null ? null : GANG : gangs.get(0);
  }

  private static Ask.Key keyOf(Priority priority, long requestId) throws YarnException {
    // The ResourceManager does not check this.
    if (priority == null) {
      throw new YarnException("A request has no priority");
    }
    return new Ask.Key(priority.getPriority(), requestId);
  }
}
