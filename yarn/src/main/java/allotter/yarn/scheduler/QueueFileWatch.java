package allotter.yarn.scheduler;

/** Notices that the queue file has been edited, as the FairScheduler does without being told. */
final class QueueFileWatch {
  /** A younger file may be half written. */
  private static final long SETTLED_MILLIS = 5000;

  private final QueueFile file;
  private long seen;

  /** Given null, it notices nothing. */
  QueueFileWatch(QueueFile file) {
    this.file = file;
    seen = file == null ? 0 : file.modified();
  }

  /** True once for each edit. */
  boolean takeChange() {
    long modified = file == null ? 0 : file.modifiedNow();
    if (modified == 0 || modified == seen || System.currentTimeMillis() - modified < SETTLED_MILLIS) {
      return false;
    }
    seen = modified;
    return true;
  }
}
