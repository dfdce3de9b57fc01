package allotter.yarn.scheduler.web;

import org.apache.hadoop.yarn.server.resourcemanager.webapp.RmView;
import org.apache.hadoop.yarn.webapp.SubView;

/** The web UI's scheduler page, in the ResourceManager's frame. */
public final class SchedulerPage extends RmView {
  @Override
  protected void preHead(Page.HTML<__> html) {
    commonPreHead(html);
    setTitle("Allotter's queues");
    html.style(".allotter {border-collapse: collapse; margin: 0.5em 0 1.5em}",
        ".allotter th, .allotter td {padding: 0.25em 0.8em; text-align: left; border-bottom: 1px solid #ddd}",
        ".allotter .whole {position: relative; width: 16em; height: 1em; background: #eee}",
        ".allotter .whole div {position: absolute; height: 100%}",
        ".allotter .used {background: #3d7ebf}", ".allotter .over {background: #d9822b}",
        ".allotter .share {border-right: 2px solid #000}");
  }

  @Override
  protected Class<? extends SubView> content() {
    return SchedulerBlock.class;
  }
}
