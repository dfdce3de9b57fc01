//! Freezes and kills among managed masters, user limits, reloads and moves, in queues of both kinds.

use allotter::{
    AppId, AppSpec, AskSpec, Calculator, Config, Container, Event, Handle, NodeSpec, Policy,
    QueueConfig, Reason, RunningContainer, Time, Workers,
};
use allotter_loom_tests::host::{Host, running, settle, slots, start};
use allotter_loom_tests::interrupt::{at_every_access, freeze, kill};

const KINDS: [Kind; 2] = [Kind::Fair, Kind::Capacity];
const WORKERS: usize = 2;
/// In slots. The cluster ends at this size, whichever shards are left.
const CLUSTER: u64 = 24;
const NODE: u64 = CLUSTER / 3;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Fair,
    Capacity,
}

impl Kind {
    /// Alone in the cluster, `a` has room for 12 masters, and one user there for 13 containers.
    fn config(self, b: QueueConfig) -> Config {
        let config = match self {
            Self::Fair => Config::new().default_policy(Policy::Drf),
            Self::Capacity => Config::capacity(Calculator::Dominant),
        };
        config.shards(3).default_max_am_share(0.5).queue(QueueConfig::new("a")).queue(b)
    }
}

struct Scene {
    kind: Kind,
    handle: Handle,
    /// Its master and its workers run on the first shard.
    old: AppId,
}

fn of_user(user: &str) -> AppSpec {
    AppSpec::new().user(user).queue("a")
}

fn submit_job(handle: &Handle, user: &str) -> AppId {
    let app = handle.submit(&of_user(user).master(slots(1)), Time::ZERO).unwrap();
    handle.ask(app, &AskSpec::new(slots(1)).count(WORKERS as u32), Time::ZERO).unwrap();
    app
}

fn all_running(hosts: &[Host]) -> Vec<Container> {
    hosts.iter().flat_map(Host::running).collect()
}

/// How many masters and how many workers the app has.
fn held(hosts: &[Host], app: AppId) -> [usize; 2] {
    let running = all_running(hosts);
    [true, false].map(|is_master| {
        running.iter().filter(|it| (it.app(), it.is_master()) == (app, is_master)).count()
    })
}

impl Scene {
    fn new(kind: Kind) -> (Self, [Host; 3]) {
        let (handle, mut hosts) = start(kind.config(QueueConfig::new("b")), [NODE; 3]);
        let old = submit_job(&handle, "ann");
        settle(&mut hosts);
        assert_eq!(hosts[0].granted(), 1 + WORKERS);
        (Self { kind, handle, old }, hosts)
    }

    fn add_maximum(&self) {
        self.handle.reload(self.kind.config(QueueConfig::new("b").max(slots(5)))).unwrap();
    }

    /// Leaves a reload, a move and a new job for the next pass, and gives the job.
    fn give_work(&self) -> AppId {
        self.add_maximum();
        self.handle.move_app(self.old, "b").unwrap();
        submit_job(&self.handle, "ann")
    }

    /// A new job of the victim's user, and one of another, run to their end on these shards.
    fn assert_granting(&self, hosts: &mut [Host]) {
        for user in ["ann", "bob"] {
            let app = submit_job(&self.handle, user);
            settle(hosts);
            assert_eq!(held(hosts, app), [1, WORKERS], "{:?}", self.handle.why_pending(app));
            self.handle.finish(app).unwrap();
            settle(hosts);
        }
    }

    /// Ends `apps`, and sees that each limit has all of its room again.
    fn assert_limits_are_whole(&self, hosts: &mut [Host], apps: &[AppId]) {
        let handle = &self.handle;
        let mut fill = |apps: &[AppId]| {
            settle(hosts);
            let count = all_running(hosts).len();
            apps.iter().for_each(|&app| handle.finish(app).unwrap());
            settle(hosts);
            count
        };
        fill(apps);
        let greedy = |spec: AppSpec| {
            let app = handle.submit(&spec, Time::ZERO).unwrap();
            handle.ask(app, &AskSpec::new(slots(1)).count(99), Time::ZERO).unwrap();
            [app]
        };
        let for_one_user = if self.kind == Kind::Capacity { 13 } else { CLUSTER as usize };
        assert_eq!(fill(&greedy(of_user("ann"))), for_one_user);
        self.add_maximum();
        assert_eq!(fill(&greedy(of_user("ann").queue("b"))), 5);
        let master = |at| of_user(&format!("user{at}")).master(slots(1));
        let masters = (0..13).map(|at| handle.submit(&master(at), Time::ZERO).unwrap());
        assert_eq!(fill(&masters.collect::<Vec<_>>()), 12);
    }
}

/// `call` gives the apps that it submits, each of which must end up running.
fn assert_holds_nobody_up(files: &[&str], call: impl Fn(&Scene) -> Option<AppId> + Sync) {
    for kind in KINDS {
        at_every_access(files, |access| {
            let ((scene, mut hosts), mut apps) = (Scene::new(kind), Vec::new());
            let victim = || apps.extend(call(&scene));
            let stop = freeze(access, victim, || scene.assert_granting(&mut hosts));
            settle(&mut hosts);
            apps.push(scene.old);
            apps.iter().for_each(|&app| assert_eq!(held(&hosts, app), [1, WORKERS]));
            scene.assert_limits_are_whole(&mut hosts, &apps);
            stop
        });
    }
}

#[test]
fn a_caller_frozen_in_a_submission_a_reload_or_a_move() {
    assert_holds_nobody_up(&["versioned.rs", "asks.rs", "counters.rs"], |it| Some(it.give_work()));
}

#[test]
fn a_caller_frozen_in_a_new_attempt_or_a_change_of_priority() {
    assert_holds_nobody_up(&["versioned.rs", "apps.rs", "asks.rs"], |scene| {
        assert_eq!(scene.handle.new_attempt(scene.old, Workers::Keep, Time::ZERO), Ok(2));
        scene.handle.set_priority(scene.old, 1).unwrap();
        None
    });
}

#[test]
fn a_caller_frozen_while_it_asks_why() {
    assert_holds_nobody_up(
        &["versioned.rs", "demand.rs", "nodes.rs"],
        |Scene { handle, old, .. }| {
            let ask = handle.ask(*old, &AskSpec::new(slots(NODE + 1)), Time::ZERO).unwrap();
            for reason in [handle.why_pending(*old), handle.why_ask_pending(ask)] {
                assert!(matches!(reason, Ok(Reason::NoNodeLargeEnough { .. })));
            }
            assert!(!handle.headroom(*old).unwrap().is_zero());
            assert_eq!(*handle.status(*old).unwrap().used(), slots(3));
            None
        },
    );
}

const IN_THE_PASS: [&str; 5] =
    ["quota.rs", "limits/transfers.rs", "demand.rs", "accounting/apps.rs", "follow/registry.rs"];

#[test]
fn a_shard_frozen_while_it_follows_a_transfer_and_starts_a_master() {
    for kind in KINDS {
        at_every_access(&IN_THE_PASS, |access| {
            let (scene, mut hosts) = Scene::new(kind);
            let apps = [scene.old, scene.give_work()];
            let [victim, others @ ..] = &mut hosts;
            let stop = freeze(access, || victim.run(), || scene.assert_granting(others));
            settle(&mut hosts);
            assert_eq!(apps.map(|app| held(&hosts, app)), [[1, WORKERS]; 2]);
            scene.assert_limits_are_whole(&mut hosts, &apps);
            stop
        });
    }
}

/// The dead shard's node, with what the host knows to run there.
fn node_after(events: &[Event]) -> NodeSpec {
    let survivor = |container: Container| {
        let survivor = RunningContainer::new(container.app(), slots(1));
        if container.is_master() { survivor.master() } else { survivor }
    };
    running(events).into_iter().map(survivor).fold(NodeSpec::new(slots(NODE)), NodeSpec::running)
}

#[test]
fn a_shard_killed_while_it_follows_a_transfer_and_starts_a_master() {
    for kind in KINDS {
        at_every_access(&IN_THE_PASS, |access| {
            let (scene, [mut victim, living @ ..]) = Scene::new(kind);
            let (apps, mut living, shard) = ([scene.old, scene.give_work()], living, victim.id());
            let stop = kill(access, || victim.run());
            drop(victim.shard);
            scene.assert_granting(&mut living);

            let retired = scene.handle.retire(shard, Time::ZERO).unwrap();
            let events = [&victim.events, retired.events()].concat();
            scene.handle.add_node(&node_after(&events)).unwrap();
            settle(&mut living);
            assert_eq!(apps.map(|app| held(&living, app)), [[1, WORKERS]; 2]);
            scene.assert_limits_are_whole(&mut living, &apps);
            stop
        });
    }
}
