package allotter.yarn.oracle;

import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;

/** Compares by shares of one partition, whatever total its caller passes. */
final class PartitionCalculator extends DominantResourceCalculator {
  /** The partition's size, or null for the caller's total. */
  Resource whole;

  @Override
  public int compare(Resource total, Resource left, Resource right, boolean isSingleType) {
    return super.compare(whole == null ? total : whole, left, right, isSingleType);
  }
}
