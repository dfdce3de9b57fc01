//! Saving and restoring. The main test runs the same calls on two engines, of which one keeps restarting.

use std::collections::BTreeMap;

use allotter::*;

use crate::fixture::*;

/// An engine, and its ids under names that outlast a restart.
struct Host {
    config: Config,
    handle: Handle,
    shards: Vec<Shard>,
    now: Time,
    apps: Vec<AppId>,
    asks: Vec<AskId>,
    /// In the order of their grants.
    containers: Vec<ContainerId>,
}

impl Host {
    fn new(config: Config) -> Self {
        let config = config.list_containers(true);
        let (handle, shards) = start(config.clone()).unwrap();
        Self {
            config,
            handle,
            shards,
            now: Time::ZERO,
            apps: vec![],
            asks: vec![],
            containers: vec![],
        }
    }

    /// Gives the events without their ids.
    fn settle(&mut self) -> Vec<String> {
        let (mut events, mut has_work) = (Vec::new(), true);
        while std::mem::take(&mut has_work) {
            for shard in &mut self.shards {
                has_work |= shard.pass(self.now).has_work();
                events.extend(shard.events());
            }
        }
        let lines = events.into_iter().filter_map(|event| {
            let (what, container) = match event {
                Event::Granted(it) => ("granted".into(), it),
                Event::Resized(it, _) => ("resized".into(), it),
                Event::MustStop(it, reason) => (format!("must stop, {reason:?}"), it),
                Event::Released(it, reason) => (format!("{reason:?}"), it),
                Event::PreemptionWithdrawn(it) => ("withdrawn".into(), it),
                Event::GangStarted(all) | Event::GangRepaired(all) => {
                    return Some(format!("gang of {}", all.len()));
                }
                Event::AppExpired(_) => return Some("expired".into()),
                _ => return None,
            };
            match event {
                Event::Granted(_) => self.containers.push(container.id()),
                Event::Released(..) => self.containers.retain(|&it| it != container.id()),
                _ => {}
            }
            Some(format!("{what}: {}", self.show(&container)))
        });
        let mut lines: Vec<_> = lines.collect();
        lines.sort();
        lines
    }

    fn show(&self, it: &Container) -> String {
        let (app, node) =
            (self.apps.iter().position(|&app| app == it.app()), self.handle.node_name(it.node()));
        format!(
            "{app:?} {node:?} {} {} {:?} {} {}",
            it.tag(),
            it.size(),
            it.gpus(),
            it.is_master(),
            it.is_essential()
        )
    }

    /// Bookings and reservations are made anew after a restore, and may then hold other room.
    fn has_booking(&self) -> bool {
        let why = |ask: &AskStatus| self.handle.why_ask_pending(ask.id());
        self.handle.asks().iter().any(|it| {
            matches!(
                why(it),
                Ok(Reason::Booked { .. }
                    | Reason::BehindGang { .. }
                    | Reason::QuotaReserved { .. })
            )
        })
    }

    fn restart(&mut self) {
        let (handle, shards, ids) =
            restore(self.config.clone(), &self.handle.save(self.now).unwrap()).unwrap();
        (self.handle, self.shards) = (handle, shards);
        self.apps
            .iter_mut()
            .for_each(|it| *it = ids.apps().get(it).copied().unwrap_or(AppId::from_bits(0)));
        self.asks
            .iter_mut()
            .for_each(|it| *it = ids.asks().get(it).copied().unwrap_or(AskId::from_bits(0)));
        self.containers.iter_mut().for_each(|it| *it = ids.containers()[it]);
    }

    /// All that the lists show.
    fn lists(&self) -> Vec<String> {
        let handle = &self.handle;
        let apps = handle.apps().into_iter().map(|it| {
            format!(
                "{:?}",
                (
                    it.name(),
                    it.queue(),
                    it.submitted_at(),
                    it.attempt(),
                    it.priority(),
                    it.is_active(),
                    it.used()
                )
            )
        });
        let asks = self.asks.iter().filter_map(|&it| handle.ask_status(it).ok());
        let asks = asks.map(|it| {
            format!("{:?}", (it.tag(), it.pending(), it.size(), it.priority(), it.is_in_gang()))
        });
        let nodes = handle.nodes().into_iter().map(|it| (it.name().unwrap().to_owned(), it));
        let nodes = nodes.collect::<BTreeMap<_, _>>().into_iter();
        let nodes = nodes.map(|(name, it)| {
            format!("{:?}", (name, it.joined_at(), it.is_draining(), it.size(), it.label()))
        });
        assert_eq!(handle.containers().unwrap().len(), self.containers.len());
        let containers = self.containers.iter().map(|&it| handle.container_status(it).unwrap());
        let containers = containers.map(|it| {
            format!("{} {:?} {}", self.show(it.container()), it.started_at(), it.priority())
        });
        apps.chain(asks).chain(nodes).chain(containers).collect()
    }

    /// Gives whether the call was taken.
    fn call(&mut self, dice: &mut Dice, step: u64) -> bool {
        let (handle, now, gpu) = (&self.handle, self.now, self.config.gpu_unit().unwrap().0);
        let name = format!("n{}", dice.below(6));
        let node = handle.node_named(&name).unwrap_or(NodeId::from_bits(0));
        let app = dice.pick(&self.apps).unwrap_or(AppId::from_bits(0));
        let ask = dice.pick(&self.asks).unwrap_or(AskId::from_bits(0));
        let container = dice.pick(&self.containers).unwrap_or(ContainerId::from_bits(0));
        let size = gb(dice.of([1, 1, 2, 3])).with_gpus(gpu, dice.of([0.0, 0.0, 0.5, 1.0]));
        let spec = containers(dice.of([1, 2, 5]), size).tag(step).urgency(dice.of([0, 1]));
        match dice.below(24) {
            0..3 => {
                let spec =
                    NodeSpec::new(gb(8).with_gpus(gpu, 2.0)).name(name).rack(dice.of(["r1", "r2"]));
                handle.add_node(&spec.label(dice.of(["", "", "", "x"]))).is_ok()
            }
            3..6 => {
                let spec = app_of(dice.of(["ann", "bob"]), dice.of(["a", "b"]))
                    .name(name)
                    .urgency(dice.of([0, 0, 1]));
                let spec =
                    dice.of([spec.clone(), spec.clone().master(gb(1)), spec.lifetime(secs(25))]);
                handle.submit(&spec, now).map(|it| self.apps.push(it)).is_ok()
            }
            6..11 => {
                let spec = match dice.below(6) {
                    0 => spec.constraint(Constraint::max_per("node", 1)),
                    1 => spec
                        .placement_tag("db")
                        .constraint(Constraint::cardinality("db", "rack", 0..=1).of_any_app()),
                    2 => spec.prefer_host(node).relax_locality(false),
                    3 => spec.label("x"),
                    _ => spec,
                };
                handle.ask(app, &spec, now).map(|it| self.asks.push(it)).is_ok()
            }
            11 => {
                let gang = GangSpec::new().elastic_members(spec.count(3), 2).within("rack");
                handle.ask_gang(app, &gang, now).map(|it| self.asks.extend(it)).is_ok()
            }
            12..16 => handle.release(container).is_ok(),
            16 => handle.cancel(ask).is_ok(),
            17 => handle.add(ask, 2, now).is_ok(),
            18 => handle.resize(container, gb(dice.of([1, 4]))).is_ok(),
            19 => handle.set_blacklist(app, Blacklist::new().node(node)).is_ok(),
            20 => dice.of([Handle::drain_node, Handle::resume_node, Handle::remove_node])(
                handle, node,
            )
            .is_ok(),
            21 => handle.withdraw_gpu(node, "1").is_ok(),
            22 => handle.new_attempt(app, dice.of([Workers::Keep, Workers::Release]), now).is_ok(),
            _ => handle.finish(app).is_ok(),
        }
    }
}

fn config(is_capacity: bool) -> Config {
    let limited = queue("b").max_running_apps(2);
    let mut config = match is_capacity {
        false => fair([queue("a").weight(2.0), limited.max(gb(12))]).default_policy(Policy::Drf),
        true => by_dominant_share([elastic("a", 60.0), limited.capacity(Capacity::percent(40.0))]),
    };
    config.gpus();
    config.label("x")
}

#[test]
fn the_schedule_goes_on_as_it_would_have() {
    let (mut grants, mut replanned, seeds) = (0, 0, seeds("ALLOTTER_SEEDS", 150));
    for seed in 0..seeds {
        let mut hosts = [(); 2].map(|()| (Host::new(config(seed % 2 == 1)), Dice(seed)));
        for step in 0..90 {
            let had_booking = hosts.iter().any(|it| it.0.has_booking());
            let [steady, restarted] = hosts.each_mut().map(|(host, dice)| {
                host.now = at(step);
                (host.call(dice, step), host.settle(), host.lists())
            });
            let reasons = || hosts.each_ref().map(|it| it.0.handle.why_all_pending());
            if steady != restarted && (had_booking || hosts.iter().any(|it| it.0.has_booking())) {
                replanned += 1;
                break;
            }
            assert_eq!(
                (steady.0, &steady.1),
                (restarted.0, &restarted.1),
                "seed {seed}, step {step}: {:?}",
                reasons()
            );
            assert_eq!(steady.2, restarted.2, "seed {seed}, step {step}");
            grants += steady.1.iter().filter(|it| it.starts_with("granted")).count();
            if step % 7 == seed % 7 {
                hosts[1].0.restart();
                let (events, reasons) =
                    (hosts[1].0.settle(), format!("{:?}", hosts[0].0.handle.why_all_pending()));
                if !events.is_empty() && hosts[0].0.has_booking() {
                    replanned += 1;
                    break;
                }
                assert_eq!(events, [""; 0], "seed {seed}, after step {step}: {reasons}");
            }
        }
    }
    assert!(grants > 1000, "only {grants} grants");
    assert!(replanned * 5 < seeds, "{replanned} runs parted over a booking");
}

#[test]
fn a_rack_keeps_its_shard() {
    let mut host = Host::new(Config::new().shards(2));
    let add =
        |host: &Host, rack| host.handle.add_node(&NodeSpec::new(gb(1)).rack(rack)).unwrap().shard();
    let before = ["a", "b", "c"].map(|it| add(&host, it));
    host.settle();
    host.restart();
    assert_eq!(
        ["d", "b", "c", "a"].map(|it| add(&host, it)),
        [before[1], before[1], before[2], before[0]]
    );
}

#[test]
fn preemption_takes_the_victim_that_it_would_have() {
    let victims = [false, true].map(|restarts| {
        let mut host = Host::new(two_leaves(1).confirm_stops(true));
        host.handle.add_node(&NodeSpec::new(gb(4)).name("n")).unwrap();
        host.apps =
            ["a", "b"].map(|it| host.handle.submit(&in_queue(it), host.now).unwrap()).into();
        for (second, (app, urgency)) in (0..).zip([(0, 0), (0, 0), (0, 1), (0, 1), (1, 0)]) {
            host.now = at(second);
            host.handle
                .ask(host.apps[app], &AskSpec::new(gb(1)).urgency(urgency).tag(second), host.now)
                .unwrap();
            host.settle();
        }
        let mut lines = Vec::new();
        for second in 5..60 {
            if restarts && second == 12 {
                host.restart();
                assert!(host.settle()[0].starts_with("withdrawn"));
            }
            host.now = at(second);
            lines.extend(host.settle());
        }
        // One that has yet to stop keeps its room, and is told again.
        host.restart();
        assert_eq!(host.settle(), lines);
        lines
    });
    assert_eq!(victims[0].len(), 1);
    assert_eq!(victims[0], victims[1]);
}

#[test]
fn an_opportunistic_container_runs_on_and_a_queued_one_is_asked_for_again() {
    let mut host = Host::new(Config::new().opportunistic(Opportunistic::new()));
    host.handle.add_node(&NodeSpec::new(gb(1))).unwrap();
    let app = host.handle.submit(&AppSpec::new(), host.now).unwrap();
    host.handle.ask(app, &containers(2, gb(1)).opportunistic(), host.now).unwrap();
    host.settle();
    let (handle, _shards, ids) =
        restore(host.config.clone(), &host.handle.save(host.now).unwrap()).unwrap();
    assert_eq!(
        (host.containers.len(), ids.containers().len(), handle.asks()[0].pending()),
        (2, 1, 1)
    );
    assert_eq!(handle.metrics().opportunistic().running(), 1);
}

fn busy_host() -> Host {
    let (mut host, mut dice) =
        (Host::new(config(false).usage_half_life(secs(60)).shards(2)), Dice(3));
    for step in 0..120 {
        host.now = at(step);
        host.call(&mut dice, step);
        host.settle();
    }
    host
}

#[test]
fn the_shards_and_the_inboxes_may_differ() {
    let mut host = busy_host();
    let (lists, usage) = (host.lists(), host.handle.recent_usage());
    host.config = host.config.shards(3).inbox_capacity(1).event_capacity(2);
    host.restart();
    assert!(host.containers.len() > 3 && !usage.is_empty());
    assert_eq!((host.lists(), host.handle.recent_usage()), (lists, usage));
}

#[test]
fn a_state_of_version_1_opens() {
    let host = busy_host();
    let (handle, _shards, ids) =
        restore(host.config.clone(), include_bytes!("state-1.saved")).unwrap();
    let counts = [ids.nodes().len(), ids.apps().len(), ids.asks().len(), ids.containers().len()];
    assert_eq!((counts, handle.metrics().used().memory_mb()), ([5, 8, 7, 9], 10_240));
}

#[test]
fn a_damaged_newer_or_unfit_value_is_a_clear_error() {
    let host = busy_host();
    let saved = host.handle.save(host.now).unwrap();

    let error =
        |config: &Config, bytes: &[u8]| restore(config.clone(), bytes).unwrap_err().to_string();
    for at in (0..saved.len()).step_by(97) {
        let mut changed = saved.clone();
        changed[at] ^= 1;
        for bytes in [&changed, &saved[..at]] {
            assert!(error(&host.config, bytes).starts_with("the saved state is damaged: "), "{at}");
        }
    }
    assert_eq!(
        error(&host.config, b"allotter-state 2 ?"),
        "the saved state has version 2, and this release reads up to 1"
    );
    assert!(error(&Config::new(), &saved).ends_with("memory-mb, vcores, gpu-milli"));
    let mut without_label = Config::new();
    without_label.gpus();
    assert!(
        error(&without_label, &saved)
            .ends_with("does not fit the configuration: label \"x\" is not declared")
    );
}

#[test]
fn a_call_that_no_shard_has_carried_out_is_not_lost_in_a_save() {
    let mut host = Host::new(Config::new());
    host.handle.add_node(&NodeSpec::new(gb(1))).unwrap();
    assert_eq!(host.handle.save(host.now), Err(Error::Busy));
    host.settle();
    assert!(host.handle.save(host.now).is_ok());
}
