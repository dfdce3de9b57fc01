package allotter.yarn.scheduler;

import java.io.IOException;
import java.io.InputStream;
import java.net.URISyntaxException;
import java.net.URL;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;

/** A queue file as it was read, from any of Hadoop's file systems. */
record QueueFile(FileSystem system, Path path, byte[] bytes, long modified) {
  /** As in YARN, a relative name is on the class path. Null if it is not there. */
  static QueueFile find(String name, Configuration conf) throws IOException {
    try {
      var path = new Path(name);
      if (!path.isAbsolute()) {
        URL found = conf.getResource(name);
        if (found == null) {
          return null;
        }
        if (!found.getProtocol().equals("file")) {
          try (InputStream input = found.openStream()) {
            return new QueueFile(null, path, input.readAllBytes(), 0);
          }
        }
        path = new Path(found.toURI());
      }
      FileSystem system = path.toUri().getScheme() == null ? FileSystem.getLocal(conf) : path.getFileSystem(conf);
      // An editor does not renew Hadoop's checksum of a local file.
      return read(system instanceof LocalFileSystem local ? local.getRaw() : system, path);
    } catch (URISyntaxException | IllegalArgumentException error) {
      throw new IOException("'" + name + "' cannot name a queue file: " + error.getMessage(), error);
    }
  }

  /** Without the scheme of the local disk. */
  String name() {
    return "file".equals(path.toUri().getScheme()) ? path.toUri().getPath() : path.toString();
  }

  QueueFile readAgain() throws IOException {
    return read(system, path);
  }

  /** 0 if it cannot be told, as for a file in a jar. */
  long modifiedNow() {
    try {
      return system == null ? 0 : system.getFileStatus(path).getModificationTime();
    } catch (IOException gone) {
      return 0;
    }
  }

  private static QueueFile read(FileSystem system, Path path) throws IOException {
    long modified = system.getFileStatus(path).getModificationTime();
    try (InputStream input = system.open(path)) {
      return new QueueFile(system, path, input.readAllBytes(), modified);
    }
  }
}
