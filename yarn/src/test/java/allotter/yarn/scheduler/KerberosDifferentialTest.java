package allotter.yarn.scheduler;

import static allotter.yarn.scheduler.Cluster.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import org.apache.hadoop.minikdc.MiniKdc;
import org.apache.hadoop.security.UserGroupInformation;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** A secure cluster. Hadoop keeps its login in static fields, so this class has a JVM to itself. */
@ExtendWith(StockOnRequest.class)
class KerberosDifferentialTest {
  @TempDir
  static Path keys;
  private static MiniKdc kdc;
  private static File keytab;

  @TempDir
  Path folder;

  @BeforeAll
  static void startKdc() throws Exception {
    Properties settings = MiniKdc.createConf();
    settings.setProperty(MiniKdc.KDC_BIND_ADDRESS, Cluster.LOOPBACK);
    kdc = new MiniKdc(settings, keys.toFile());
    kdc.start();
    keytab = keys.resolve("keytab").toFile();
    kdc.createPrincipal(keytab, "yarn/localhost", "ann", "bob");
  }

  @AfterAll
  static void stopKdc() {
    kdc.stop();
  }

  @Scheduler.OnAll
  void aJobRunsForAUserWhomTheAclNamesAndForNobodyElse(Scheduler scheduler) throws Exception {
    var files = new Cluster(folder, scheduler).writeClosedLeaves("ann").withAcls()
        .set("hadoop.security.authentication=kerberos", "yarn.admin.acl=yarn", Cluster.AUTOCORRECT + "=false",
            // A client that cannot authenticate tries again for so long.
            "yarn.resourcemanager.connect.max-wait.ms=500");
    for (String daemon : List.of("yarn.resourcemanager.", "yarn.nodemanager.")) {
      files.set(daemon + "principal=yarn/localhost@" + kdc.getRealm(), daemon + "keytab=" + keytab);
    }
    UserGroupInformation.setConfiguration(files.conf);
    for (String user : List.of("ann", "bob")) {
      files.logIn(user, UserGroupInformation.loginUserFromKeytabAndReturnUGI(user + "@" + kdc.getRealm(), keytab.getPath()));
    }
    try (var cluster = files.startReal(1, 4)) {
      assertRefused("cannot authenticate", () -> cluster.submit("boss", "b", app -> {}));
      assertRefused("does not have permission", () -> cluster.submit("bob", "a", app -> {}));
      var job = new Job(cluster, "a", 2, "true");
      job.awaitSuccess();
      assertEquals(List.of("ann", 2L), List.of(cluster.report(job.id).getUser(), job.started()));
    }
  }
}
