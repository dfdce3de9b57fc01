package allotter.yarn.scheduler;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.apache.hadoop.yarn.api.records.AllocationTagNamespaceType;
import org.apache.hadoop.yarn.api.records.NodeAttribute;
import org.apache.hadoop.yarn.api.records.NodeAttributeOpCode;
import org.apache.hadoop.yarn.api.resource.PlacementConstraint;
import org.apache.hadoop.yarn.api.resource.PlacementConstraint.AbstractConstraint;
import org.apache.hadoop.yarn.api.resource.PlacementConstraint.SingleConstraint;
import org.apache.hadoop.yarn.api.resource.PlacementConstraint.TargetExpression;
import org.apache.hadoop.yarn.api.resource.PlacementConstraintTransformations.SingleConstraintTransformer;
import org.apache.hadoop.yarn.api.resource.PlacementConstraints;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.constraint.TargetApplicationsNamespace;

/** A placement constraint in the engine's terms. A node partition is no rule there, but the label of the ask. */
sealed interface Rule {
  /** As {@code read_constraint} in {@code host/terms.rs}. */
  enum Kind { ALL_OF, ANY_OF, ATTRIBUTE, NOT_ATTRIBUTE, OWN_TAG, OTHERS_TAG, ANY_TAG }

  void writeTo(Batch batch);

  record Compound(Kind kind, List<Rule> parts) implements Rule {
    @Override
    public void writeTo(Batch batch) {
      batch.tag(kind).list(parts, it -> it.writeTo(batch));
    }
  }

  record Attribute(Kind kind, String name, Set<String> values) implements Rule {
    @Override
    public void writeTo(Batch batch) {
      batch.tag(kind).text(name).texts(new TreeSet<>(values));
    }
  }

  record Count(Kind kind, String tag, String level, int least, int most) implements Rule {
    @Override
    public void writeTo(Batch batch) {
      batch.tag(kind).text(tag).text(level).integer(least).integer(most);
    }
  }

  /** Adds each node partition that the constraint names to {@code labels}. */
  static Rule of(PlacementConstraint constraint, Set<String> labels) throws YarnException {
    try {
      return of(new SingleConstraintTransformer(constraint).transform().getConstraintExpr(), labels);
    } catch (RuntimeException error) {
      throw new YarnException("The placement constraint cannot be read: " + error, error);
    }
  }

  /** The name under which the engine counts a tag within a namespace that it does not know. */
  static String inNamespace(String namespace, String tag) {
    return namespace + "\0" + tag;
  }

  private static Rule of(AbstractConstraint constraint, Set<String> labels) throws YarnException {
    List<Rule> parts = new ArrayList<>();
    if (constraint instanceof SingleConstraint single) {
      for (TargetExpression target : single.getTargetExpressions()) {
        parts.addAll(of(single, target, labels));
      }
    } else if (constraint instanceof PlacementConstraint.And and) {
      for (AbstractConstraint child : and.getChildren()) {
        parts.add(of(child, labels));
      }
    } else if (constraint instanceof PlacementConstraint.Or or) {
      Set<String> within = new HashSet<>();
      for (AbstractConstraint child : or.getChildren()) {
        parts.add(of(child, within));
      }
      if (!within.isEmpty()) {
        throw new YarnException("A node partition cannot be one of several choices");
      }
      return new Compound(Kind.ANY_OF, parts);
    } else {
      throw new YarnException("A placement constraint cannot be a " + constraint.getClass().getSimpleName());
    }
    return new Compound(Kind.ALL_OF, parts);
  }

  private static List<Rule> of(SingleConstraint single, TargetExpression target, Set<String> labels) throws YarnException {
    Set<String> values = target.getTargetValues();
    String key = target.getTargetKey();
    if (target.getTargetType() == TargetExpression.TargetType.ALLOCATION_TAG) {
      return counts(single, key, values);
    } else if (target.getTargetType() != TargetExpression.TargetType.NODE_ATTRIBUTE) {
      throw new YarnException("A placement constraint cannot have a target of type " + target.getTargetType());
    } else if (key.equals(PlacementConstraints.NODE_PARTITION)) {
      labels.addAll(values.isEmpty() ? Set.of("") : values);
      return List.of();
    }
    boolean isBarred = single.getNodeAttributeOpCode() == NodeAttributeOpCode.NE || single.getMaxCardinality() == 0;
    String name = key.contains("/") ? key : NodeAttribute.PREFIX_CENTRALIZED + "/" + key;
    return List.of(new Attribute(isBarred ? Kind.NOT_ATTRIBUTE : Kind.ATTRIBUTE, name, values));
  }

  /** As in YARN, each of several tags must keep within the bounds. */
  private static List<Rule> counts(SingleConstraint single, String namespace, Set<String> tags) throws YarnException {
    if (!Set.of(PlacementConstraints.NODE, PlacementConstraints.RACK).contains(single.getScope())) {
      throw new YarnException("A placement constraint's scope is node or rack, and not " + single.getScope());
    }
    if (tags.isEmpty()) {
      throw new YarnException("A placement constraint on allocation tags names no tag");
    }
    AllocationTagNamespaceType type = TargetApplicationsNamespace.parse(namespace).getNamespaceType();
    Kind kind = switch (type) {
      case SELF -> Kind.OWN_TAG;
      case NOT_SELF -> Kind.OTHERS_TAG;
      default -> Kind.ANY_TAG;
    };
    boolean isNamed = type == AllocationTagNamespaceType.APP_ID || type == AllocationTagNamespaceType.APP_TAG;
    return tags.stream().sorted().<Rule>map(tag -> new Count(kind, isNamed ? inNamespace(namespace, tag) : tag,
        single.getScope(), Math.max(0, single.getMinCardinality()), single.getMaxCardinality())).toList();
  }
}
