//! Memory stays flat while apps, users, dynamic queues, nodes, racks and GPU models come and go.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use allotter::*;

thread_local! {
    static BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: each call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.set(BYTES.get() + layout.size().cast_signed());
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get() - layout.size().cast_signed());
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Longer than any cycle of the engine's, such as that of the 1,024 idle users that it keeps.
const WINDOW: u64 = 1500;

/// `noise` is how many bytes may come and go over longer than a window.
fn stays_flat(mut config: Config, noise: isize) {
    let gpu = config.gpus();
    let config = config.shards(2).preemption(Preemption::new()).reservations(Reservations::new());
    let (handle, mut shards) = start(config.opportunistic(Opportunistic::new())).unwrap();
    let mut settle = |now| {
        for at in [0, 1, 0, 1] {
            while shards[at].pass(now).has_work() {}
            shards[at].events().for_each(drop);
        }
    };
    let mut life = |serial: u64| {
        let (now, size) = (Time::from_millis(100 * serial), Resources::new(2048, 2));
        let node = NodeSpec::new(Resources::new(5120, 5).with(gpu, 1000));
        let node = node.rack(format!("/rack{serial}")).gpu_model(format!("model{serial}"));
        let node = handle.add_node(&node).unwrap();
        let app = AppSpec::new().queue(format!("new.q{serial}")).user(format!("user{serial:05}"));
        let app = handle.submit(&app.master(Resources::new(1024, 1)), now).unwrap();
        let models = [format!("model{serial}"), format!("absent{serial}")];
        handle
            .ask(app, &AskSpec::new(size.clone().with(gpu, 500)).gpu_models(models), now)
            .unwrap();
        let ask = AskSpec::new(size).count(4).prefer_host(node);
        handle.ask(app, &ask, now).unwrap();
        handle.ask(app, &ask.opportunistic(), now).unwrap();
        handle.report_utilization(node, NodeReport::new(Utilization::default(), now)).unwrap();
        settle(now);
        handle.finish(app).unwrap();
        handle.remove_node(node).unwrap();
        settle(now);
        BYTES.get()
    };
    let [_, early, late] =
        [0, 1, 2].map(|window| (0..WINDOW).map(|it| life(window * WINDOW + it)).max().unwrap());
    assert!(handle.metrics().granted() >= 9 * WINDOW);
    assert!(late - early < noise + 4 * WINDOW as isize, "{early} bytes, and then {late}");
}

#[test]
fn in_fair_queues() {
    let rules = [PlacementRule::specified(), PlacementRule::reject()];
    let parent = QueueConfig::new("new").parent().max_child(Limit::percent(80.0));
    let config = Config::new().default_policy(Policy::Drf).placement_rules(rules).queue(parent);
    stays_flat(config.clone(), 0);
    // It keeps 9 KB for each of up to 16 models that no node has.
    stays_flat(config.placement(Placement::LeastFragmentation), 16 * 9000);
}

#[test]
fn in_capacity_queues() {
    let parent = QueueConfig::new("new").auto_create(QueueConfig::new("leaf"));
    stays_flat(Config::capacity(Calculator::Dominant).queue(parent), 0);
}
