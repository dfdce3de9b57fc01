package allotter.yarn.convert;

import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.converter.FSConfigToCSConfigConverterMain;

/** Hadoop's {@code yarn fs2cs}, under a name that {@code yarn/run} takes. */
public final class Fs2cs {
  private Fs2cs() {}

  public static void main(String[] arguments) {
    FSConfigToCSConfigConverterMain.main(arguments);
  }
}
