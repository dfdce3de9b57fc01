package allotter.yarn.scheduler.web;

import java.io.IOException;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** What the web needs of the scheduler. */
public interface Source {
  /** From the root down, as of one moment. */
  QueueView queueTree();

  /** Why each app that waits does so. */
  Map<ApplicationId, String> reasons();

  /** Throws if these capacity queues would be refused. Nothing changes. */
  void validate(Configuration stored) throws IOException, YarnException;
}
