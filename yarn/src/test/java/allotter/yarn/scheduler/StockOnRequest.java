package allotter.yarn.scheduler;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.lang.reflect.Method;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/** For a slow class of tests. Hadoop's version is fixed, so its schedulers run them only in {@code yarn/build test all}. */
final class StockOnRequest implements InvocationInterceptor {
  @Override
  public void interceptTestTemplateMethod(Invocation<Void> test, ReflectiveInvocationContext<Method> call,
      ExtensionContext context) throws Throwable {
    assumeTrue(Boolean.getBoolean("slow.on.stock")
        || call.getArguments().stream().noneMatch(it -> it instanceof Scheduler scheduler && scheduler.isStock()));
    test.proceed();
  }
}
