//! A reload that adds a label, which changes the indices that shards tell each other.

use allotter::{AppSpec, AskSpec, Config, NodeSpec, QueueConfig, Time};
use allotter_loom_tests::explore::outcomes_within;
use allotter_loom_tests::host::{settle, slots, start, submit};

use super::{granted_by, run_beside, settled};

/// The first shard grants under the maximum while the second learns of the label and serves it.
#[test]
fn a_label_that_is_added_in_the_middle_of_a_pass_is_served_and_the_maximum_holds() {
    let granted = outcomes_within(1, || {
        let config = Config::new().queue(QueueConfig::new("capped").max(slots(1)));
        let (handle, mut hosts) = start(config.clone(), [2, 0]);
        settle(&mut hosts);
        submit(&handle, "capped", 2);
        let [first, mut second] = hosts;
        let (first, ()) = run_beside(first, || {
            handle.reload(config.label("gpu").shards(2)).unwrap();
            handle.add_node(&NodeSpec::new(slots(1)).label("gpu").shard(second.id())).unwrap();
            let app =
                handle.submit(&AppSpec::new().queue("capped").label("gpu"), Time::ZERO).unwrap();
            handle.ask(app, &AskSpec::new(slots(1)), Time::ZERO).unwrap();
            second.run();
        });
        granted_by(settled([first, second]))
    });
    assert_eq!(granted, [[1, 1]]);
}
