//! What a leaf would kill for, it gets first. So with steady demand, a task's end costs no kill.

use allotter::*;

use crate::fixture::*;

/// Ends 20 of the app's containers, a minute apart.
fn kills_while_tasks_end(cluster: &mut Cluster, app: AppId) -> usize {
    cluster.run();
    let (kills, held) = (cluster.kills(), cluster.held([app]));
    for _ in 0..20 {
        cluster.release_oldest_of(app, 1);
        cluster.run_until(cluster.now + secs(60));
    }
    assert_eq!(cluster.held([app]), held);
    cluster.kills() - kills
}

#[test]
fn a_minimum_in_a_type_that_is_not_the_leafs_dominant_one() {
    on_one_and_four_shards(|shards| {
        for root in [Policy::Drf, Policy::Fair] {
            let mut config =
                fair([queue("root").policy(root), queue("other")]).default_policy(Policy::Drf);
            let gpu = config.gpus();
            let gpus = |count| gb(count).with(gpu, 1000 * count);
            let ml = queue("ml").min(Resources::ZERO.with(gpu, 6000)).min_share_timeout(secs(5));
            let config = config.queue(ml).shards(shards).preemption(Preemption::new());
            let mut cluster = Cluster::with_nodes(config, 4, gb(50));
            cluster.launch("ml", 4, gb(50));
            cluster.nodes(4, gpus(2));
            let apps = ["other", "ml"].map(|leaf| cluster.launch(leaf, 1000, gpus(1)));
            assert_eq!(cluster.held_in_the_end(apps), [2, 6]);
            assert_eq!(kills_while_tasks_end(&mut cluster, apps[1]), 0);
        }
    });
}

#[test]
fn a_minimum_that_the_leafs_parent_does_not_have() {
    on_one_and_four_shards(|shards| {
        let urgent = queue("team.urgent").min(gb(6)).min_share_timeout(secs(5));
        let config = fair([queue("other"), urgent]).shards(shards).preemption(Preemption::new());
        let mut cluster = Cluster::with_nodes(config, 4, gb(2));
        let apps = ["team.urgent", "other"].map(|leaf| cluster.app_wanting(leaf, 1000, gb(1)));
        assert_eq!(cluster.held_in_the_end(apps), [6, 2]);
        assert_eq!(kills_while_tasks_end(&mut cluster, apps[0]), 0);
    });
}

#[test]
fn a_guarantee_of_gpus_in_a_leaf_that_is_over_in_memory_that_is_not_short() {
    on_one_and_four_shards(|shards| {
        let queues = [elastic("a", 25.0), elastic("b", 50.0), elastic("c", 25.0)];
        let mut config = by_dominant_share(queues).shards(shards).preemption(Preemption::new());
        let gpu = config.gpus();
        let mut cluster = Cluster::with_nodes(config, 4, gb(100));
        ["a", "c"].into_iter().for_each(|leaf| _ = cluster.launch(leaf, 20, gb(10)));
        cluster.nodes(4, gb(10).with(gpu, 2000));
        let one_gpu = gb(1).with(gpu, 1000);
        let hog = cluster.launch("b", 6, one_gpu.clone());
        // Over in memory, and at its guarantee of GPUs: it has none to spare.
        let bystander = cluster.launch("c", 2, one_gpu.clone());
        cluster.want(hog, 1000, one_gpu.clone());
        let owed = cluster.launch("a", 1000, one_gpu);
        assert_eq!(cluster.held_in_the_end([owed, hog, bystander]), [2, 4, 2]);
        assert_eq!(kills_while_tasks_end(&mut cluster, owed), 0);
    });
}

#[test]
fn also_where_the_gpus_nodes_have_no_memory_left() {
    on_one_and_four_shards(|shards| {
        let queues = [elastic("a", 50.0), elastic("b", 50.0)];
        let mut config = by_dominant_share(queues).shards(shards).preemption(Preemption::new());
        let gpu = config.gpus();
        let gpus = |count| gb(count).with(gpu, 1000 * count);
        let mut cluster = Cluster::with_nodes(config, 4, gb(100));
        let hoard = cluster.launch("a", 40, gb(10));
        cluster.nodes(4, gpus(2));
        let [hog, owed] = ["b", "a"].map(|leaf| cluster.launch(leaf, 1000, gpus(1)));
        assert_eq!(cluster.held_in_the_end([owed, hog]), [4, 4]);
        assert_eq!(kills_while_tasks_end(&mut cluster, owed), 0);

        // The memory that the other leaf is owed comes out of the hoard.
        let small = cluster.launch("b", 10, gb(1));
        assert_eq!(cluster.held_in_the_end([small, owed, hoard]), [10, 4, 39]);
    });
}

#[test]
fn a_fair_share_of_gpus_of_an_app_that_is_over_in_memory_that_is_not_short() {
    on_one_and_four_shards(|shards| {
        let mut config = two_leaves(shards).default_policy(Policy::Drf);
        let gpu = config.gpus();
        let mut cluster = Cluster::with_nodes(config, 4, gb(100));
        let owed = cluster.launch("a", 4, gb(100));
        cluster.nodes(4, gb(10).with(gpu, 2000));
        let hog = cluster.launch("b", 1000, gb(1).with(gpu, 1000));
        cluster.request(owed, containers(1000, gb(1).with(gpu, 1000)));
        assert_eq!(cluster.held_in_the_end([owed, hog]), [4 + 4, 4]);
        for _ in 0..20 {
            cluster.release_newest_of(owed);
            cluster.run_until(cluster.now + secs(60));
        }
        assert_eq!((cluster.held([owed, hog]), cluster.kills()), ([8, 4], 4));
    });
}

#[test]
fn a_leafs_own_short_tasks_do_not_put_off_its_kills() {
    let of_fair = fair([queue("a").min(gb(4)).min_share_timeout(secs(1)), queue("b")]);
    let eager = Preemption::new().most_per_round(1.0).natural_termination(1.0);
    let capacity = by_memory([elastic("a", 50.0), elastic("b", 50.0)]);
    for config in [of_fair.preemption(Preemption::new()), capacity.preemption(eager)] {
        let mut cluster = Cluster::with_nodes(config, 1, gb(8));
        let [short, long] = [("a", 2), ("b", 1000)].map(|it| cluster.launch(it.0, it.1, gb(1)));
        cluster.want(short, 1000, gb(1));
        for second in (2..=60).step_by(2) {
            cluster.run_until(at(second));
            cluster.release_oldest_of(short, 2);
            assert_eq!(cluster.held([short, long]).iter().sum::<usize>(), 8);
        }
        assert_eq!((cluster.held([short, long]), cluster.kills()), ([4, 4], 2));
    }
}

#[test]
fn a_leaf_that_was_owed_cpu_goes_first_only_while_cpu_is_short() {
    let eager = Preemption::new().most_per_round(1.0).natural_termination(1.0);
    let config = by_dominant_share([elastic("a", 50.0), elastic("b", 50.0)]).preemption(eager);
    let size = |gb: u64, cores| Resources::new(1024 * gb, cores);
    let mut cluster = Cluster::with_nodes(config, 1, size(100, 100));
    cluster.launch("b", 5, size(11, 1));
    let of_cpu = cluster.launch("a", 1000, size(1, 4));
    let owed = cluster.launch("b", 1000, size(2, 1));
    assert_eq!((cluster.held_in_the_end([of_cpu, owed]), cluster.kills()), ([20, 12], 3));

    cluster.release_oldest_of(of_cpu, 12);
    assert_eq!((cluster.held_in_the_end([of_cpu, owed]), cluster.kills()), ([20, 12], 3));
}
