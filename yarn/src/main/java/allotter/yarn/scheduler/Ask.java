package allotter.yarn.scheduler;

import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.ResourceSizing;
import org.apache.hadoop.yarn.api.records.SchedulingRequest;
import org.apache.hadoop.yarn.server.scheduler.SchedulerRequestKey;

/** What the engine says that an attempt still wants under one key, for the metrics and the containers' records. */
final class Ask {
  record Key(int priority, long requestId) {
    static Key of(ResourceRequest request) {
      return new Key(request.getPriority().getPriority(), request.getAllocationRequestId());
    }

    static Key of(SchedulerRequestKey key) {
      return new Key(key.getPriority().getPriority(), key.getAllocationRequestId());
    }
  }

  record Wanted(int count, Resource size) {}

  final SchedulerRequestKey key;
  final Resource size;
  final String label;
  /** Null if it has none. */
  Terms terms;
  int count;

  Ask(Key key, Resource size, String label) {
    this.key = new SchedulerRequestKey(Priority.newInstance(key.priority), key.requestId, null);
    this.size = size;
    this.label = label;
  }

  boolean isOfGang() {
    return terms != null && terms.gang() != null;
  }

  /** Null if it came as a {@code ResourceRequest}. */
  SchedulingRequest asSchedulingRequest() {
    SchedulingRequest source = terms == null ? null : terms.source();
    return source == null ? null : SchedulingRequest.newInstance(key.getAllocationRequestId(), key.getPriority(),
        source.getExecutionType(), terms.tags(), ResourceSizing.newInstance(count, size), source.getPlacementConstraint());
  }

  /** In the form that an app sends. */
  ResourceRequest asRequest() {
    return ResourceRequest.newBuilder().priority(key.getPriority()).allocationRequestId(key.getAllocationRequestId())
        .resourceName(ResourceRequest.ANY).capability(size).numContainers(count).nodeLabelExpression(label).build();
  }
}
