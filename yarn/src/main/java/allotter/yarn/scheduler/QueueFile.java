package allotter.yarn.scheduler;

import java.io.FileInputStream;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;

/** A queue file as it was read. */
record QueueFile(Path path, byte[] bytes, long modified) {
  /** As in YARN, a relative name is on the class path. Null if it is not there. */
  static QueueFile find(String name, Configuration conf) throws IOException {
    try {
      URI uri = new org.apache.hadoop.fs.Path(name).toUri();
      if (!uri.getPath().startsWith("/")) {
        URL found = conf.getResource(name);
        if (found == null) {
          return null;
        }
        uri = found.toURI();
      }
      if (uri.getScheme() != null && !uri.getScheme().equals("file")) {
        throw new IOException("Allotter does not support a queue file that is not on the local disk: " + uri);
      }
      return read(Path.of(uri.getPath()));
    } catch (URISyntaxException | IllegalArgumentException error) {
      throw new IOException("'" + name + "' cannot name a queue file: " + error.getMessage(), error);
    }
  }

  static QueueFile read(Path path) throws IOException {
    long modified = path.toFile().lastModified();
    try (var input = new FileInputStream(path.toFile())) {
      return new QueueFile(path, input.readAllBytes(), modified);
    }
  }
}
