package allotter.yarn.scheduler;

import java.util.EnumSet;
import net.bytebuddy.agent.ByteBuddyAgent;
import net.bytebuddy.agent.builder.AgentBuilder;
import net.bytebuddy.asm.Advice;
import net.bytebuddy.matcher.ElementMatchers;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;

/** Puts our scheduler in each ResourceManager that would make a stock one, whatever a test has configured. */
public final class Swap {
  enum Mode {
    OURS,
    /** Ours, held back as {@link OnHeartbeats} says. */
    ON_HEARTBEATS,
    STOCK
  }

  static volatile boolean hasSwapped;
  private static Mode mode;

  private Swap() {}

  static void install(Mode chosen) {
    mode = chosen;
    String prefix = "org.apache.hadoop.yarn.server.resourcemanager.";
    new AgentBuilder.Default().disableClassFormatChanges()
        .type(ElementMatchers.named(prefix + "ResourceManager")).transform(new AgentBuilder.Transformer.ForAdvice()
        .advice(ElementMatchers.named("createScheduler"), Creation.class.getName()))
        .type(ElementMatchers.named(prefix + "MockRM")).transform(new AgentBuilder.Transformer.ForAdvice()
        .advice(ElementMatchers.named("waitForState").and(ElementMatchers.takesArgument(0, RMAppAttempt.class)),
        Waiting.class.getName()))
        .installOn(ByteBuddyAgent.install());
  }

  public static ResourceScheduler replace(ResourceScheduler stock) {
    boolean isCapacity = stock.getClass() == CapacityScheduler.class;
    if (mode == Mode.STOCK || !isCapacity && stock.getClass() != FairScheduler.class) {
      return stock;
    }
    hasSwapped = true;
    AllotterScheduler ours = isCapacity ? new AllotterCapacityScheduler() : new AllotterFairScheduler();
    return mode == Mode.OURS ? ours : new OnHeartbeats(ours);
  }

  /** Hadoop's helper takes it that a master waits for a heartbeat. Ours may have been granted already. */
  public static RMAppAttemptState awaited(RMAppAttempt attempt, RMAppAttemptState wanted) {
    boolean isGranted = attempt != null && EnumSet.of(RMAppAttemptState.ALLOCATED_SAVING, RMAppAttemptState.ALLOCATED)
        .contains(attempt.getAppAttemptState());
    return mode == Mode.OURS && wanted == RMAppAttemptState.SCHEDULED && isGranted ? RMAppAttemptState.ALLOCATED : wanted;
  }

  static final class Creation {
    @Advice.OnMethodExit
    static void after(@Advice.Return(readOnly = false) ResourceScheduler scheduler) {
      scheduler = replace(scheduler);
    }
  }

  static final class Waiting {
    @Advice.OnMethodEnter
    static void before(@Advice.Argument(0) RMAppAttempt attempt,
        @Advice.Argument(value = 1, readOnly = false) RMAppAttemptState wanted) {
      wanted = awaited(attempt, wanted);
    }
  }
}
