package allotter.yarn.scheduler;

import java.util.List;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;

/** An app as the engine is told of it. The priority, the label, the master and the workflow may be null. */
record Submission(Stage stage, String queue, String user, List<String> groups, String name, Priority priority,
    String label, Resource master, String workflow) {
  /** Whether the placement rules have yet to choose its queue, and whether it can still be refused. */
  enum Stage { NEW, PLACED, RECOVERED }

  /** It may wait for a directory, so call it outside the scheduler's lock. */
  static List<String> groupsOf(String user) {
    return List.of(UserGroupInformation.createRemoteUser(user).getGroupNames());
  }

  Submission in(String otherQueue, String otherLabel) {
    return new Submission(stage, otherQueue, user, groups, name, priority, otherLabel, master, workflow);
  }

  void writeTo(Batch batch) {
    batch.text(queue).text(user).texts(groups).text(name).optional(priority, it -> batch.integer(it.getPriority()))
        .optional(label, batch::text).optional(master, batch::size).optional(workflow, batch::text).tag(stage);
  }
}
