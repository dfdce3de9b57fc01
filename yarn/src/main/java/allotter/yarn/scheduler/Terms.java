package allotter.yarn.scheduler;

import java.util.List;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.SchedulingRequest;

/**
 * What a request can have beyond a size and places. The rule and the gang may be null.
 *
 * @param tags the allocation tags
 * @param counted those tags as the engine counts them
 * @param source null for a {@code ResourceRequest}
 */
record Terms(Set<String> tags, List<String> counted, Rule rule, String gang, SchedulingRequest source) {
  void writeTo(Batch batch) {
    batch.texts(counted).optional(rule, it -> it.writeTo(batch)).optional(gang, batch::text);
  }
}
