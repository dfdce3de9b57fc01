package allotter.yarn.scheduler;

import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;

/**
 * A count of containers for one key and one place, from a {@code ResourceRequest} or a {@code SchedulingRequest}.
 *
 * @param label null for the app's own
 * @param terms null if it has none
 */
record Request(Ask.Key key, String place, int count, boolean relaxes, Resource size, String label, Terms terms) {
  boolean isForAny() {
    return ResourceRequest.isAnyLocation(place);
  }

  Request with(String otherPlace, int otherCount, boolean otherRelaxes) {
    return new Request(key, otherPlace, otherCount, otherRelaxes, size, label, terms);
  }

  void writeTo(Batch batch) {
    batch.integer(key.priority()).number(key.requestId()).text(place).integer(count).flag(relaxes).size(size)
        .optional(label, batch::text).optional(terms, it -> it.writeTo(batch));
  }
}
