package allotter.yarn.scheduler.web;

import java.util.Locale;
import java.util.Set;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueueCapacityVector;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueuePath;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.conf.QueueCapacityConfigParser;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.PartitionQueueCapacitiesInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.QueueCapacityVectorInfo;
import org.apache.hadoop.yarn.util.resource.ResourceCalculator;
import org.apache.hadoop.yarn.util.resource.Resources;

/** A capacity queue's part of one partition, in the CapacityScheduler's percentages. The root is its own parent. */
record CapacityShare(QueueView queue, QueueView parent, QueueView root, String label, ResourceCalculator calculator,
    float amShare) {
  <T> Reply<T> addTo(Reply<T> reply) {
    return reply.set("capacity", 100 * capacity(queue, parent)).set("maxCapacity", maxCapacity())
        .set("usedCapacity", 100 * part(of(queue).used(), of(queue).guarantee()))
        .set("weight", weight(queue)).set("normalizedWeight", normalizedWeight());
  }

  <T> Reply<T> addAbsoluteTo(Reply<T> reply) {
    return reply.set("absoluteCapacity", 100 * absolute(false)).set("absoluteMaxCapacity", 100 * absolute(true))
        .set("absoluteUsedCapacity", 100 * Math.min(1, part(of(queue).used(), whole())));
  }

  PartitionQueueCapacitiesInfo info() {
    return addAbsoluteTo(addTo(Reply.of(PartitionQueueCapacitiesInfo.class))).set("partitionName", label)
        .set("queueCapacityVectorInfo", vector()).set("maxAMLimitPercentage", 100 * amShare)
        .set("configuredMinResource", amounts("capacity")).set("configuredMaxResource", amounts("maximum-capacity"))
        .set("effectiveMinResource", of(queue).guarantee()).set("effectiveMaxResource", max()).info();
  }

  Resource max() {
    return Resources.componentwiseMin(of(queue).max(), whole());
  }

  QueueCapacityVectorInfo vector() {
    return new QueueCapacityVectorInfo(parse(queue, "capacity"));
  }

  String mode() {
    Set<QueueCapacityVector.ResourceUnitCapacityType> kinds = parse(queue, "capacity").getDefinedCapacityTypes();
    return kinds.size() > 1 ? "mixed" : kinds.stream().findAny().map(it -> it.name().toLowerCase(Locale.ROOT))
        .orElse("percentage");
  }

  /** Of the parent's. A weight has none. */
  private float capacity(QueueView it, QueueView above) {
    String text = written(it, "capacity");
    return text.startsWith("[") ? part(of(it).guarantee(), of(above).guarantee()) : NumberUtils.toFloat(text) / 100;
  }

  private float maxCapacity() {
    String text = written(queue, "maximum-capacity");
    float percent = text.startsWith("[")
        ? 100 * part(max(), Resources.componentwiseMin(of(parent).max(), whole())) : NumberUtils.toFloat(text);
    return percent > 0 && percent <= 100 ? percent : 100;
  }

  private float weight(QueueView it) {
    String text = written(it, "capacity");
    return text.endsWith("w") ? NumberUtils.toFloat(text.substring(0, text.length() - 1)) : -1;
  }

  private float normalizedWeight() {
    double all = parent.children().stream().mapToDouble(it -> Math.max(0, weight(it))).sum();
    return weight(queue) > 0 && all > 0 ? (float) (weight(queue) / all) : 0;
  }

  /** From the settings and not from the amounts, which are rounded, and are 0 until a node joins. */
  private float absolute(boolean isMax) {
    float fraction = 1;
    for (QueueView above = root; above != queue; ) {
      QueueView next = above.children().stream().filter(it -> (queue.path() + ".").startsWith(it.path() + "."))
          .findAny().orElseThrow();
      var step = new CapacityShare(next, above, root, label, calculator, 0);
      fraction *= isMax ? step.maxCapacity() / 100 : Math.max(capacity(next, above), step.normalizedWeight());
      above = next;
    }
    return fraction;
  }

  private Resource amounts(String key) {
    QueueCapacityVector vector = parse(queue, key);
    Resource amounts = Resource.newInstance(0, 0);
    for (String type : vector.getResourceNamesByCapacityType(QueueCapacityVector.ResourceUnitCapacityType.ABSOLUTE)) {
      amounts.setResourceValue(type, (long) vector.getResource(type).getResourceValue());
    }
    return amounts;
  }

  private QueueCapacityVector parse(QueueView it, String key) {
    String text = written(it, key);
    return text.isEmpty() ? new QueueCapacityVector() : new QueueCapacityConfigParser().parse(text, new QueuePath(it.path()));
  }

  /** Empty if it is not set. */
  private String written(QueueView it, String key) {
    if (it == root) {
      return "100";
    }
    boolean isWeighed = it.figures().isCreated() && key.equals("capacity") && label.isEmpty()
        && !it.capacity().conf().isAutoCreateChildQueueEnabled(new QueuePath(it.path()).getParentObject());
    return it.capacity().setting().apply(label.isEmpty() ? key : "accessible-node-labels." + label + "." + key, isWeighed
        ? "1w" : "").trim();
  }

  private Figures of(QueueView it) {
    return it.byLabel().get(label);
  }

  private Resource whole() {
    return of(root).guarantee();
  }

  private float part(Resource part, Resource whole) {
    return calculator.isAllInvalidDivisor(whole) ? 0 : calculator.divide(whole(), part, whole);
  }
}
