package allotter.yarn.scheduler.web;

import java.io.IOException;
import javax.inject.Inject;
import javax.inject.Named;
import javax.inject.Singleton;
import javax.servlet.http.HttpServletRequest;
import javax.ws.rs.Path;
import javax.ws.rs.core.Response;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.authorize.AuthorizationException;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.MutableConfScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.MutableConfigurationProvider;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.RMWSConsts;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.RMWebServices;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.SchedulerTypeInfo;
import org.apache.hadoop.yarn.webapp.dao.ConfInfo;
import org.apache.hadoop.yarn.webapp.dao.SchedConfUpdateInfo;

/** The ResourceManager's REST API, with the two calls that know only the stock schedulers. They inherit their routes. */
@Singleton
@Path(RMWSConsts.RM_WEB_SERVICE_PATH)
public class SchedulerServices extends RMWebServices {
  private final ResourceManager manager;

  @Inject
  public SchedulerServices(@Named("rm") ResourceManager manager, @Named("conf") Configuration conf) {
    super(manager, conf);
    this.manager = manager;
  }

  @Override
  public SchedulerTypeInfo getSchedulerInfo() {
    // Any call that only reads clears the content type, which Hadoop's filters have set.
    getClusterInfo();
    ResourceScheduler scheduler = manager.getResourceScheduler();
    QueueView root = ((Source) scheduler).queueTree();
    return new SchedulerTypeInfo(root.capacity() == null ? FairReply.of(root, scheduler)
        : new CapacityReply(root, scheduler.getResourceCalculator()).info());
  }

  @Override
  public synchronized Response validateAndGetSchedulerConfiguration(SchedConfUpdateInfo change, HttpServletRequest request)
      throws AuthorizationException {
    if (!(manager.getResourceScheduler() instanceof MutableConfScheduler scheduler) || !scheduler.isConfigurationMutable()) {
      return super.validateAndGetSchedulerConfiguration(change, request);
    }
    // It throws unless the caller is an administrator, since the reply has the ACLs.
    getSchedulerConfiguration(request);
    try {
      MutableConfigurationProvider store = scheduler.getMutableConfProvider();
      Configuration proposed = store.applyChanges(store.getConfiguration(), change);
      ((Source) scheduler).validate(proposed);
      return Response.ok(new ConfInfo(proposed)).build();
    } catch (IOException | YarnException refusal) {
      return Response.status(Response.Status.BAD_REQUEST).entity("The change would be refused: " + refusal.getMessage()).build();
    }
  }
}
