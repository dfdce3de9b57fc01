use std::time::Duration;

use allotter::files::WarningKind::Ignored;
use allotter::{
    Calculator, Capacity, Config, Limit, Policy, Preemption, QueueConfig, ResourceType, Resources,
};

use super::support::*;

fn assert_is(text: &str, config: Config) {
    let loaded = read(text).unwrap();
    assert_eq!(format!("{:#?}", loaded.config()), format!("{config:#?}"));
    assert_eq!(loaded.warnings(), []);
}

#[test]
fn fair_queues_are_those_of_the_builders() {
    let text = r#"
        version = 1
        policy = "DRF"
        resource-types = ["yarn.io/gpu"]
        [preemption]
        kill-wait = 2.5
        [[queue]]
        path = "prod"
        weight = 3
        min = { memory-mb = 4096, vcores = 0.5 }
        fair-share-timeout = 60
        max-am-share = "unlimited"
        [[queue]]
        path = "dev.vision"
        max = { "yarn.io/gpu" = 8 }
    "#;
    let mut config = Config::new().default_policy(Policy::Drf);
    let gpu = config.resource_type("yarn.io/gpu");
    let prod = QueueConfig::new("prod")
        .weight(3.0)
        .min(Resources::new(4096, 0).with(ResourceType::CPU, 500))
        .fair_share_timeout(Duration::from_secs(60))
        .max_am_share(None);
    let vision = QueueConfig::new("dev.vision").max(Limit::unlimited().with(gpu, 8));
    let preemption = Preemption::new().kill_wait(Duration::from_millis(2500));
    assert_is(text, config.preemption(preemption).queue(prod).queue(vision));
}

#[test]
fn capacity_queues_are_those_of_the_builders() {
    let text = r#"
        version = 1
        scheduler = "capacity-dominant"
        queue = [{ path = "a", capacity = "3w", max = "80%", user-limit-factor = 2 }]
    "#;
    let queue = QueueConfig::new("a").capacity(Capacity::weight(3.0)).max(Limit::percent(80.0));
    assert_is(text, Config::capacity(Calculator::Dominant).queue(queue.user_limit_factor(2.0)));
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let in_queue = |setting| read(&format!("version = 1\n[[queue]]\npath = 'a'\n{setting}"));
    assert_fails(read("policy = 'drf'"), None, "lacks `version = 1`");
    assert_fails(read("version = 2\nnew = true"), 1, "version 2 is unknown");
    assert_fails(read("{\"apps\": []}"), 1, "no reply of scheduler-conf");
    assert_fails(read("queues: a, b"), 1, "neither XML nor valid TOML");
    assert_fails(in_queue("wieght = 1"), 4, "unknown field `wieght`");
    assert_fails(in_queue("max = { memory = 1 }"), 4, "memory is not memory-mb");
    assert_fails(in_queue("min = { memory-mb = -1 }"), 4, "not a whole number");
    assert_fails(in_queue("capacity = '100%'"), 3, "a setting of capacity queues");
    assert_warns(&in_queue("min-share-timeout = 1").unwrap(), Ignored, 3, "[preemption]");
}
