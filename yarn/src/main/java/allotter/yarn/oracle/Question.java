package allotter.yarn.oracle;

import java.util.List;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;

/** A scenario to play. The Rust side's {@code scenario.rs} says what the fields mean. */
final class Question {
  static final int VERSION = 4;
  static final String LABEL = "x";

  int version;
  String folder;
  String scheduler;
  Set<String> features;
  List<Job> apps;
  List<Wave> waves;
  Set<Concession> concessions;
  /** What the engine did in each wave, for the concessions that follow it. */
  List<List<Step>> steps;
  boolean takesTurns;

  static final class Size {
    long memoryMb;
    int vcores;
    int gpus;

    Resource toResource() {
      Resource size = Resource.newInstance(memoryMb, vcores);
      if (gpus > 0) {
        size.setResourceValue(ResourceInformation.GPU_URI, gpus);
      }
      return size;
    }
  }

  static final class Host {
    Size size;
    String rack;
    String label;
  }

  static final class Job {
    String queue;
    String user;
    int priority;
    Size master;
    Size worker;
    int workers;
    String label;
    List<Integer> hosts;
    boolean isStrict;
  }

  static final class Wave {
    boolean reloads;
    List<Host> joining;
    int ending;
    List<Integer> finishing;
    int arriving;
  }

  static final class Step {
    enum Kind { GRANT, KILL, END }

    Kind kind;
    boolean isMaster;
    int app;
    int node;
    int pass;

    boolean isKill() {
      return kind == Kind.KILL;
    }
  }
}
