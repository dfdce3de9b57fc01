//! Queues that are created on demand.

use allotter::*;

use crate::fixture::*;

/// `users` has half of the cluster, and a leaf for each user.
fn per_user(template: QueueConfig) -> Config {
    by_memory([percent("users", 50.0).auto_create(template), percent("fixed.leaf", 100.0)])
        .queue(percent("fixed", 50.0))
        .mapping(QueueMapping::user("%user", "users.%user"))
}

fn template() -> QueueConfig {
    queue("template")
}

#[test]
fn they_come_and_go_with_their_apps_and_share_their_parent() {
    on_one_and_four_shards(|shards| {
        let mut cluster = Cluster::with_nodes(per_user(template()).shards(shards), 4, gb(10));
        let apps = ["ann", "bob"].map(|user| cluster.app(AppSpec::new().user(user)));
        cluster.want(apps[0], 99, gb(1));
        let leaf = cluster.figures("users.ann");
        assert_eq!((leaf.is_dynamic(), in_gb(leaf.guarantee())), (true, 10.0));
        assert_eq!(cluster.held(apps), [11, 0]);

        cluster.finish(apps[1]).unwrap();
        assert_eq!(cluster.held(apps), [21, 0]);
        assert!(cluster.metrics().queue("users.bob").is_none());
        cluster.finish(apps[0]).unwrap();
        cluster.assert_empty();
    });
}

#[test]
fn they_have_the_templates_settings_also_after_a_reload() {
    on_one_and_four_shards(|shards| {
        let config = |most| per_user(template().max(gb(most))).shards(shards);
        let mut cluster = Cluster::with_nodes(config(3), 4, gb(10));
        let app = cluster.app_wanting(AppSpec::new().user("ann"), 99, gb(1));
        assert_eq!(cluster.held([app]), [3]);
        cluster.reconfigure(config(5));
        assert_eq!(cluster.held([app]), [5]);
    });
}

#[test]
fn one_whose_percentage_does_not_fit_gets_no_guarantee_and_still_runs() {
    let config = per_user(template().capacity(Capacity::percent(40.0)));
    let mut cluster = Cluster::with_nodes(config, 4, gb(10));
    let users = ["ann", "bob", "cy"];
    let apps = users.map(|user| cluster.app_wanting(AppSpec::new().user(user), 1, gb(1)));
    let guarantees = users.map(|it| in_gb(cluster.figures(&format!("users.{it}")).guarantee()));
    assert_eq!((guarantees, cluster.held(apps)), ([8.0, 8.0, 0.0], [1, 1, 1]));
}

#[test]
fn they_are_made_only_up_to_two_levels_under_a_parent_that_allows_it() {
    let cluster = Cluster::new(per_user(template()));
    let place = |queue| cluster.place(app_of("ann", queue));
    assert_eq!(place("users.team.x").unwrap(), "root.users.team.x");
    assert_eq!(place("users.a.b.c"), Err(Error::UnknownQueue("root.users.a.b.c".into())));
    assert_eq!(place("fixed.x"), Err(Error::UnknownQueue("root.fixed.x".into())));
    assert!(matches!(place("users.team.x.y"), Err(Error::BeneathALeaf { .. })));
    assert!(matches!(place("users. x"), Err(Error::BadQueueName(_))));
}

#[test]
fn a_refused_app_leaves_no_queue_behind() {
    let never = QueueMapping::user("bob", "users.bob").create(false);
    let config = by_memory([percent("users", 100.0).auto_create(template().max_apps(0))]);
    let cluster = Cluster::new(config.mapping(never));
    assert!(matches!(cluster.place(AppSpec::new().user("bob")), Err(Error::UnknownQueue(_))));
    assert!(matches!(cluster.place(app_of("ann", "users.ann")), Err(Error::QueueFull { .. })));
    assert_eq!(cluster.metrics().queues().len(), 2);
}

#[test]
fn a_full_parent_takes_no_more_queues_but_for_a_recovered_app() {
    let config = by_memory([percent("users", 100.0).auto_create(template()).max_children(2)]);
    let cluster = Cluster::new(config);
    let [first, ..] = ["users.a", "users.b.x", "users.b.y", "users.a"].map(|it| cluster.app(it));
    for full in ["users.c", "users.b.z"] {
        assert!(matches!(cluster.try_app(full), Err(Error::TooManyChildren { most: 2, .. })));
    }
    cluster.finish(first).unwrap();
    cluster.app(in_queue("users.c").recovered());
}

#[test]
fn many_share_their_parent_by_weight_with_declared_and_created_parents() {
    let config = by_memory([
        percent("users", 100.0).auto_create(template().capacity(Capacity::weight(2.0))),
        queue("users.fixed").capacity(Capacity::weight(19.0)),
    ]);
    on_nodes(4, gb(100), config, |cluster| {
        let guarantees = |cluster: &mut Cluster| {
            ["users.q0", "users.fixed", "users.team.x"]
                .map(|it| in_gb(cluster.figures(it).guarantee()))
        };
        cluster.app("users.team.x");
        let apps: Vec<_> = (0..40).map(|it| cluster.app(format!("users.q{it}").as_str())).collect();
        cluster.want(apps[0], 999, gb(1));
        assert_eq!((guarantees(cluster), cluster.held([apps[0]])), ([8.0, 76.0, 4.0], [9]));

        apps[15..].iter().for_each(|&app| cluster.finish(app).unwrap());
        assert_eq!((guarantees(cluster), cluster.held([apps[0]])), ([16.0, 152.0, 8.0], [17]));
    });
}

#[test]
fn one_is_found_by_its_own_name_while_no_other_has_it() {
    let cluster = Cluster::new(per_user(template()));
    let first = cluster.app("users.a.etl");
    assert_eq!(cluster.place(in_queue("leaf")).unwrap(), "root.fixed.leaf");
    assert_eq!(cluster.queue_status("etl").unwrap().path(), "root.users.a.etl");
    cluster.app("users.b.etl");
    assert_eq!(cluster.try_app("etl"), Err(Error::AmbiguousQueue("etl".into())));
    cluster.finish(first).unwrap();
    assert_eq!(cluster.place(in_queue("etl")).unwrap(), "root.users.b.etl");
}
