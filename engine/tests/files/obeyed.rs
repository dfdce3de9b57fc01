//! Settings that look as if they had no effect, and that YARN obeys.

use allotter::files::WarningKind::{Ignored, Suspicious, Unsupported, YarnRefuses};
use allotter::{NodeSpec, Preemption};

use super::support::*;
use crate::fixture::*;

const MASTER_LABEL: &str = "yarn.resourcemanager.node-labels.am.default-node-label-expression=CORE";
const FAIR: &str = "yarn.resourcemanager.scheduler.class=a.FairScheduler";

#[test]
fn masters_take_their_default_label_and_tasks_do_not() {
    let text = |more| {
        let root = "yarn.scheduler.capacity.root";
        let queues = format!("{root}.queues=default;{root}.default.capacity=100");
        let label = format!("{root}.default.accessible-node-labels.CORE.capacity=100");
        read(&properties("", &format!("{MASTER_LABEL};{queues};{label}{more}"))).unwrap()
    };
    assert_warns(&text(""), Suspicious, 2, "yarn.node-labels.enabled");
    let loaded = text(";yarn.node-labels.enabled=true");
    assert!(loaded.warnings().is_empty(), "{:?}", loaded.warnings());
    let mut cluster = Cluster::with_nodes(loaded.config().clone(), 1, gb(4));
    let core = cluster.add_node(&NodeSpec::new(gb(4)).label("CORE")).unwrap();
    let app = cluster.launch(in_queue("default").master(gb(1)), 9, gb(1));
    let containers = cluster.containers_of(app);
    assert!(containers.iter().all(|it| it.is_master() == (it.node() == core)));
    assert_eq!(containers.len(), 5);
}

#[test]
fn the_roots_absolute_maximum_binds_each_child_that_has_none() {
    let loaded = read(&properties(
        "yarn.scheduler.capacity.root.",
        "queues=a,b;maximum-capacity=[memory=8192,vcores=8];a.capacity=[memory=1024,vcores=1];\
         b.capacity=[memory=1024,vcores=1];b.maximum-capacity=[memory=2048,vcores=2]",
    ));
    let cluster = started(&loaded.unwrap());
    let memory = ["root", "root.a", "root.b"].map(|path| cluster.max(path).0);
    assert_eq!(memory, [Some(102_400), Some(8192), Some(2048)]);
}

/// How many of its 4 GB a leaf keeps against one that has a minimum of all of them.
fn kept(site: &str, queues: &str, leaf: &str) -> usize {
    let site = properties("", &format!("{FAIR};yarn.scheduler.fair.preemption=true{site}"));
    let urgent = r#"<queue name="urgent"><minResources>4096 mb, 0 vcores</minResources>
        <minSharePreemptionTimeout>1</minSharePreemptionTimeout></queue>"#;
    let queues = allocations(&format!("{urgent}{queues}"));
    let folder = folder(&[("yarn-site.xml", &site), ("fair-scheduler.xml", &queues)]);
    let config = allotter::files::load(folder.path()).unwrap().config().clone();
    let mut cluster = Cluster::with_nodes(config.preemption(Preemption::new()), 1, gb(4));
    let app = cluster.launch(in_queue(leaf).master(gb(1)), 3, gb(1));
    cluster.launch("urgent", 4, gb(1));
    cluster.held_in_the_end([app])[0] as usize
}

#[test]
fn the_master_of_a_leaf_that_is_not_declared_can_be_spared() {
    let spared = ";yarn.scheduler.fair.am.preemption.root.new=false";
    assert_eq!([kept("", "", "new"), kept(spared, "", "new")], [0, 1]);
}

#[test]
fn a_later_true_does_not_allow_preemption_again() {
    let [no, yes] =
        [false, true].map(|it| format!("<allowPreemptionFrom>{it}</allowPreemptionFrom>"));
    let queue = format!(r#"<queue name="a">{no}{yes}</queue>"#);
    assert_eq!(kept("", &queue, "a"), 4);
    assert_warns(&read(&allocations(&queue)).unwrap(), Ignored, 2, "an earlier false");
}

#[test]
fn an_ending_of_the_word_queue_declares_one() {
    let loaded = read(&allocations(r#"<queue name="a"><ueue name="b"/></queue>"#)).unwrap();
    assert!(started(&loaded).metrics().queue("root.a.b").is_some());
}

#[test]
fn what_yarn_acts_on_is_never_called_ignored() {
    let fair = [
        ("yarn.resourcemanager.scheduler.monitor.enable=true", YarnRefuses, "CapacityScheduler"),
        ("yarn.scheduler.fair.migration.mode=true", Unsupported, "converter"),
        ("yarn.acl.enable=true", Unsupported, "always apply"),
        ("yarn.authorization-provider=a.B", Unsupported, "who may do what"),
        ("yarn.resourcemanager.am.max-attempts=3", Unsupported, "tried again"),
    ];
    for (pair, kind, words) in fair {
        assert_warns(&read(&properties("", &format!("{FAIR};{pair}"))).unwrap(), kind, 3, words);
    }
}

fn capacity(pairs: &str) -> allotter::files::Loaded {
    read(&properties("yarn.scheduler.capacity.", pairs)).unwrap()
}

#[test]
fn only_a_mapping_leads_to_a_managed_leaf_and_only_the_clusters_limit_binds_it() {
    let cluster = started(&capacity(
        "root.queues=p;root.p.capacity=100;root.p.auto-create-child-queue.enabled=true;\
         root.p.auto-create-child-queue.max-queues=1;queue-mappings=u:%user:p.%user;\
         root.p.leaf-queue-template.maximum-applications=1;maximum-applications=3",
    ));
    let refusal = |spec| cluster.try_app(spec).unwrap_err().to_string();
    cluster.app(of_user("ann"));
    assert!(refusal(app_of("bob", "p.ann")).contains("only a mapping"));
    assert!(refusal(of_user("bob")).contains("may have 1 children"));
    (0..2).for_each(|_| _ = cluster.app(of_user("ann")));
    assert!(refusal(of_user("ann")).contains("at most 3 apps"));
}

#[test]
fn the_clusters_limit_on_apps_binds_all_leaves_together() {
    let cluster = started(&capacity(
        "root.queues=a,b;root.a.capacity=50;root.b.capacity=50;maximum-applications=3;\
         global-queue-max-application=9",
    ));
    ["a", "a", "b"].into_iter().for_each(|leaf| _ = cluster.app(leaf));
    assert_eq!(
        cluster.try_app("b").unwrap_err().to_string(),
        "queue \"root\" takes at most 3 apps"
    );
    cluster.app(in_queue("b").recovered());
}

#[test]
fn an_unsupported_setting_says_whether_it_restricts() {
    let lifts = |pair: &str| {
        let loaded = capacity(&format!(
            "root.queues=p;root.p.capacity=1w;root.p.auto-queue-creation-v2.enabled=true;{pair}"
        ));
        let unsupported = loaded.warnings().iter().find(|it| it.kind() == Unsupported);
        unsupported.expect(pair).lifts_restriction()
    };
    assert!(lifts("root.p.accessible-node-labels.x.maximum-am-resource-percent=0.1"));
    for pair in [
        "root.p.auto-queue-creation-v2.queue-auto-removal.enable=false",
        "root.p.acl_list_reservations=ann",
        "root.p.auto-create-child-queue.management-policy=org.apache.hadoop.yarn.Default",
        "schedule-asynchronously.enable=true",
    ] {
        assert!(!lifts(pair), "{pair}");
    }
    let left_over =
        "root.queues=p;root.p.capacity=1w;root.p.auto-queue-creation-v2.template.state=STOPPED";
    assert_warns(&capacity(left_over), Ignored, 4, "not switched on");
}
